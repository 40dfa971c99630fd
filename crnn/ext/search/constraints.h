// Nondeterministic automata over labels that say which texts may be written. Each starts in state
// 0 and knows how many more symbols a state needs, which is 0 where the text may end.
#pragma once

#include <map>
#include <unordered_map>

#include "search/trie.h"

namespace search {

using States = std::vector<int32_t>;

// Built in Python. Labels that the pattern treats alike share a group.
struct Pattern {
    std::vector<int32_t> groups;            // By label.
    std::vector<std::vector<States>> next;  // By state and group.
    std::vector<int32_t> needs;             // By state.

    void follow(int32_t state, Label label, States& reached) const {
        const States& targets = next[state][groups[label]];
        reached.insert(reached.end(), targets.begin(), targets.end());
    }
};

// Entries, with any number of separators between and around them. States are nodes of the trie;
// after "don'" the text may be both inside "don't" and past "don". In a script that is
// written without spaces, one entry may also follow another at once.
struct Lexicon {
    Lexicon(const std::vector<std::u32string>& entries, std::u32string symbols, Flags separators,
            Flags unspaced, bool whole_line)
        : trie(entries),
          symbols(std::move(symbols)),
          separators(std::move(separators)),
          unspaced(std::move(unspaced)),
          whole_line(whole_line),
          needs(trie.size(), std::numeric_limits<int32_t>::max()) {
        for (int32_t node = trie.size() - 1; node > Trie::kRoot; --node) {
            if (trie[node].entry != kNone) needs[node] = 0;
            needs[trie[node].parent] = std::min(needs[trie[node].parent], needs[node] + 1);
        }
        if (!whole_line) needs[Trie::kRoot] = 0;
        for (size_t label = 1; label < this->symbols.size(); ++label) {
            labels[this->symbols[label]] = static_cast<Label>(label);
        }
        ends_unspaced.resize(trie.size());
        for (int32_t node = Trie::kRoot + 1; node < trie.size(); ++node) {
            ends_unspaced[node] = this->unspaced[labels.at(trie.symbol(node))];
        }
    }

    void follow(int32_t node, Label label, States& reached) const {
        const int32_t child = trie.child(node, symbols[label]);
        if (child != kNone) reached.push_back(child);
        if (whole_line || needs[node] != 0) return;
        if (separators[label]) reached.push_back(Trie::kRoot);
        if (node != Trie::kRoot && (unspaced[label] || ends_unspaced[node])) {
            const int32_t first = trie.child(Trie::kRoot, symbols[label]);
            if (first != kNone) reached.push_back(first);
        }
    }

    Trie trie;
    std::u32string symbols;      // By label.
    Flags separators;            // By label.
    Flags unspaced;              // By label.
    Flags ends_unspaced;         // By node.
    bool whole_line;             // Exactly one entry, and no separators.
    std::vector<int32_t> needs;  // By node.
    std::unordered_map<char32_t, Label> labels;
};

// Makes an automaton deterministic as far as one line explores it. A set of one state keeps that
// state's number, larger sets are numbered as they turn up, and the empty set is kNone.
template <class Automaton>
class Walk {
public:
    explicit Walk(const Automaton* automaton) : automaton_(automaton) {}

    int32_t step(int32_t set, Label label) {
        reached_.clear();
        if (set < singles()) {
            automaton_->follow(set, label, reached_);
        } else {
            for (int32_t state : *sets_[set - singles()].states)
                automaton_->follow(state, label, reached_);
        }
        std::sort(reached_.begin(), reached_.end());
        reached_.erase(std::unique(reached_.begin(), reached_.end()), reached_.end());
        if (reached_.size() < 2) return reached_.empty() ? kNone : reached_[0];
        const auto [known, is_new] = ids_.try_emplace(reached_, static_cast<int32_t>(sets_.size()));
        if (is_new) {
            int32_t fewest = std::numeric_limits<int32_t>::max();
            for (int32_t state : reached_) fewest = std::min(fewest, automaton_->needs[state]);
            sets_.push_back({&known->first, fewest});
        }
        return singles() + known->second;
    }

    int32_t needs(int32_t set) const {
        return set < singles() ? automaton_->needs[set] : sets_[set - singles()].needs;
    }

private:
    struct Set {
        const States* states;
        int32_t needs;
    };

    int32_t singles() const { return static_cast<int32_t>(automaton_->needs.size()); }

    const Automaton* automaton_;
    States reached_;
    std::vector<Set> sets_;
    std::map<States, int32_t> ids_;
};

}  // namespace search
