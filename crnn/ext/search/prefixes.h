// The tree of texts that one search has kept, and what the models make of each.
#pragma once

#include <cmath>

#include "search/beam.h"

namespace search {

struct Prefix {
    int32_t parent = kNone;
    Label label = kBlank;
    int32_t length = 0;
    int32_t first_child = kNone;
    int32_t next_sibling = kNone;
    int32_t slot = kNone;  // Its place in the beam, while it has one.
    int32_t needs = 0;     // Symbols still to be written before the constraints let it end.
    int32_t pattern = 0;
    int32_t lexicon = 0;
    Scorer::State scorer{};
    double language = 0;  // The scorer's sum so far.
    double gain = 1;      // The scorer's factor for the last label.
    double ceiling = 1;   // The most that `gain` can be in a child.
};

class Prefixes {
public:
    static constexpr int32_t kEmpty = 0;

    explicit Prefixes(const BeamSearch& search)
        : search_(search), pattern_(search.pattern.get()), lexicon_(search.lexicon.get()) {
        Prefix empty;
        if (search.scorer) empty.scorer = search.scorer->start();
        look_ahead(empty);
        nodes_.reserve(1024);
        nodes_.push_back(empty);
    }

    Prefix& operator[](int32_t id) { return nodes_[id]; }

    int32_t child(int32_t parent, Label label) const {
        int32_t id = nodes_[parent].first_child;
        while (id != kNone && nodes_[id].label != label) id = nodes_[id].next_sibling;
        return id;
    }

    // Adds a child, unless a constraint forbids it or the scorer's gain is below `least_gain`.
    int32_t grow(int32_t parent, Label label, double least_gain) {
        const Prefix& from = nodes_[parent];
        Prefix next{parent, label, from.length + 1, kNone, from.first_child};
        if (search_.pattern) next.pattern = pattern_.step(from.pattern, label);
        if (search_.lexicon) next.lexicon = lexicon_.step(from.lexicon, label);
        if (next.pattern == kNone || next.lexicon == kNone) return kNone;
        if (search_.scorer) {
            next.scorer = from.scorer;
            const double score = search_.scorer->write(next.scorer, label);
            next.language = from.language + score;
            next.gain = std::exp(score);
            if (next.gain < least_gain) return kNone;
        }
        look_ahead(next);
        const auto id = static_cast<int32_t>(nodes_.size());
        nodes_.push_back(next);
        return nodes_[parent].first_child = id;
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
    std::vector<Prefix> nodes_;
};

}  // namespace search
