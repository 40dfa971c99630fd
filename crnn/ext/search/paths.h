// Single paths through the frames. Readings are scored over all paths that spell their text.
#pragma once

#include "search/frames.h"

namespace search {

// The likeliest allowed class of each frame. `allowed` has one flag a class.
Reading best_path(const Frames& frames, const char* allowed);

// The likeliest path that spells `labels`. The score is kImpossible when there is none.
Reading align(const Frames& frames, const std::vector<Label>& labels);

// The same path's marks, without the cost of a score.
std::vector<Mark> likeliest_marks(const Frames& frames, const std::vector<Label>& labels);

}  // namespace search
