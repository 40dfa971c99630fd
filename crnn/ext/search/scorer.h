// An n-gram model as the search sees it: a weighted score, in nats, for each label written.
#pragma once

#include <memory>

#include "search/ngram.h"
#include "search/trie.h"

namespace search {

// How the labels of an alphabet spell the tokens of a word model.
struct Spelling {
    Spelling(const Ngram& model, const std::vector<std::u32string>& words, std::u32string symbols,
             Flags separators);

    Trie trie;               // Entries are tokens.
    std::u32string symbols;  // By label.
    Flags separators;        // By label: ends a word, unless a known word continues with it.
    // By node: the best unigram below it. An unfinished word pays this in advance, or readings that
    // put off their spaces would crowd out the rest.
    std::vector<float> advance;
};

class Scorer {
public:
    struct State {
        int32_t context;
        int32_t spelled;  // A node of the spelling's trie, or kNone inside an unknown word.
    };

    // A character model has `tokens`, one a label. A word model has a `spelling`.
    Scorer(std::shared_ptr<const Ngram> model, std::vector<Token> tokens,
           std::shared_ptr<const Spelling> spelling, double weight, double bonus);

    State start() const { return {model_->begin(), Trie::kRoot}; }
    double write(State& state, Label label) const;
    double finish(State state) const;
    // No label earns more than this in `write`.
    double ceiling(State state) const;
    double score(const std::vector<Label>& labels) const;

private:
    double pay(State& state, Token token) const;
    double end_word(State& state, bool known) const;
    double spell(State& state, Label label) const;

    std::shared_ptr<const Ngram> model_;
    std::vector<Token> tokens_;
    std::shared_ptr<const Spelling> spelling_;
    double weight_;  // Includes the change from log10 to nats.
    double bonus_;
};

}  // namespace search
