// The start of a text, and what a search's language model and constraints make of it.
#pragma once

#include <cmath>

#include "search/beam.h"

namespace search {

struct Prefix {
    Label label = kBlank;  // The last one.
    int32_t length = 0;
    int32_t needs = 0;  // Symbols still to be written before the constraints let it end.
    int32_t pattern = 0;
    int32_t lexicon = 0;
    Scorer::State scorer{};
    double language = 0;  // The scorer's sum so far.
    double gain = 1;      // The scorer's factor for the last label.
    double ceiling = 1;   // The most that `gain` can be in a child.
};

// Serves one line.
class Rules {
public:
    explicit Rules(const BeamSearch& search)
        : search_(search), pattern_(search.pattern.get()), lexicon_(search.lexicon.get()) {}

    Prefix start() const {
        Prefix empty;
        if (search_.scorer) empty.scorer = search_.scorer->start();
        look_ahead(empty);
        return empty;
    }

    // False if a constraint forbids the label, or the scorer's gain is below `least_gain`.
    bool write(const Prefix& from, Label label, Prefix& next, double least_gain = 0) {
        next = {label, from.length + 1};
        if (search_.pattern) next.pattern = pattern_.step(from.pattern, label);
        if (search_.lexicon) next.lexicon = lexicon_.step(from.lexicon, label);
        if (next.pattern == kNone || next.lexicon == kNone) return false;
        if (search_.scorer) {
            next.scorer = from.scorer;
            const double score = search_.scorer->write(next.scorer, label);
            next.language = from.language + score;
            next.gain = std::exp(score);
            if (next.gain < least_gain) return false;
        }
        look_ahead(next);
        return true;
    }

    double finish(const Prefix& prefix) const {
        return search_.scorer ? search_.scorer->finish(prefix.scorer) : 0;
    }

private:
    void look_ahead(Prefix& prefix) const {
        if (search_.pattern) prefix.needs = pattern_.needs(prefix.pattern);
        if (search_.lexicon) prefix.needs = std::max(prefix.needs, lexicon_.needs(prefix.lexicon));
        if (search_.scorer) prefix.ceiling = std::exp(search_.scorer->ceiling(prefix.scorer));
    }

    const BeamSearch& search_;
    Walk<Pattern> pattern_;
    Walk<Lexicon> lexicon_;
};

// The prefixes that a beam has held. One that drops out and comes back keeps its id.
class PrefixTree {
public:
    static constexpr int32_t kEmpty = 0;

    struct Node : Prefix {
        int32_t parent = kNone;
        int32_t next_sibling = kNone;
        int32_t first_child = kNone;
        int32_t slot = kNone;  // Its place in the beam, while it has one.
    };

    explicit PrefixTree(Rules& rules) : rules_(rules) {
        nodes_.reserve(2048);
        nodes_.push_back({rules.start()});
    }

    Node& operator[](int32_t id) { return nodes_[id]; }

    // Adds the child if need be. kNone if the rules refuse it.
    int32_t child(int32_t parent, Label label, double least_gain) {
        int32_t id = nodes_[parent].first_child;
        while (id != kNone && nodes_[id].label != label) id = nodes_[id].next_sibling;
        if (id != kNone) return id;
        Node& node = nodes_.emplace_back();
        if (!rules_.write(nodes_[parent], label, node, least_gain)) {
            nodes_.pop_back();
            return kNone;
        }
        node.parent = parent;
        node.next_sibling = nodes_[parent].first_child;
        return nodes_[parent].first_child = static_cast<int32_t>(nodes_.size()) - 1;
    }

private:
    Rules& rules_;
    std::vector<Node> nodes_;
};

}  // namespace search
