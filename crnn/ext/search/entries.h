// The most probable entries of a lexicon, exactly: branch and bound over its trie.
#pragma once

#include "search/beam.h"

namespace search {

// Up to `nbest` readings, best first. It cannot see entries whose probability underflows a double.
std::vector<Reading> best_entries(const BeamSearch& search, const Frames& frames);

}  // namespace search
