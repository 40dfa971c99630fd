// CTC prefix beam search, with an optional language model, pattern and lexicon.
#pragma once

#include "search/constraints.h"
#include "search/scorer.h"

namespace search {

// Immutable, so that threads can share it.
struct BeamSearch {
    size_t width;
    size_t nbest;
    // Once the beam has overflowed, prefixes below this share of the best are dropped. Until then
    // nothing is, so a beam that holds every prefix is exact.
    double least_share;
    bool backwards;  // From the last frame to the first, for right-to-left text.
    Flags allowed;   // By label.
    std::shared_ptr<const Scorer> scorer;
    std::shared_ptr<const Pattern> pattern;
    std::shared_ptr<const Lexicon> lexicon;

    // Up to `nbest` readings, best first, each in the order of the frames.
    std::vector<Reading> operator()(const Frames& frames) const;
};

}  // namespace search
