#include "search/paths.h"

#include <algorithm>
#include <cmath>

namespace search {
namespace {

// Terms this many nats below a sum do not show in float32.
constexpr double kNegligible = 16;

// The usual CTC lattice: a blank before, between and after the labels.
struct Lattice {
    const std::vector<Label>& labels;

    int32_t states() const { return 2 * static_cast<int32_t>(labels.size()) + 1; }
    Label label(int32_t state) const { return state % 2 ? labels[state / 2] : kBlank; }
    bool can_skip_to(int32_t state) const { return state > 2 && label(state) != label(state - 2); }
};

double log_add(double a, double b) {
    const double high = std::max(a, b), gap = std::min(a, b) - high;
    return gap > -kNegligible ? high + std::log1p(std::exp(static_cast<float>(gap))) : high;
}

// The forward recursion. A state never passes on more than it holds, so those far below a known
// path cannot matter, and only a narrow band of them is computed.
double sum_paths(const Frames& frames, const Lattice& lattice, double known_path) {
    if (known_path == kImpossible) return kImpossible;
    const double floor = std::min(known_path - kNegligible, known_path * 1.001);
    const int32_t last = lattice.states() - 1;
    std::vector<double> alpha(last + 1, kImpossible);
    alpha[0] = 0;
    int32_t low = 0, high = 0;
    for (int32_t frame = 0; frame < frames.count; ++frame) {
        high = std::min(high + 2, last);
        for (int32_t state = high; state >= low; --state) {
            double sum = alpha[state];
            if (state > low) sum = log_add(sum, alpha[state - 1]);
            if (lattice.can_skip_to(state)) sum = log_add(sum, alpha[state - 2]);
            alpha[state] = sum + frames[frame][lattice.label(state)];
        }
        while (low < high && alpha[low] < floor) alpha[low++] = kImpossible;
        while (low < high && alpha[high] < floor) alpha[high--] = kImpossible;
    }
    return std::max(known_path, last ? log_add(alpha[last], alpha[last - 1]) : alpha[last]);
}

// Merges the repeats of a path and drops its blanks. The score is that of this one path.
Reading collapse(const Frames& frames, const std::vector<Label>& path) {
    Reading reading;
    reading.optical = 0;
    for (int32_t frame = 0; frame < frames.count; ++frame) {
        const Label label = path[frame];
        const float log_prob = frames[frame][label];
        reading.optical += log_prob;
        if (label == kBlank) continue;
        if (frame && label == path[frame - 1]) {
            Mark& mark = reading.marks.back();
            mark = {mark.first, frame, std::max(mark.log_prob, log_prob)};
        } else {
            reading.labels.push_back(label);
            reading.marks.push_back({frame, frame, log_prob});
        }
    }
    return reading;
}

Reading with_all_paths(const Frames& frames, Reading reading) {
    reading.optical = sum_paths(frames, {reading.labels}, reading.optical);
    return reading;
}

Reading viterbi(const Frames& frames, const std::vector<Label>& labels) {
    const Lattice lattice{labels};
    const int32_t states = lattice.states();
    std::vector<uint8_t> steps(static_cast<size_t>(frames.count) * states);
    std::vector<double> best(states, kImpossible);
    best[0] = 0;
    for (int32_t frame = 0; frame < frames.count; ++frame) {
        for (int32_t state = std::min(states - 1, 2 * frame + 1); state >= 0; --state) {
            uint8_t step = state && best[state - 1] > best[state];
            if (lattice.can_skip_to(state) && best[state - 2] > best[state - step]) step = 2;
            best[state] = best[state - step] + frames[frame][lattice.label(state)];
            steps[static_cast<size_t>(frame) * states + state] = step;
        }
    }
    int32_t state = states - 1;
    if (state && best[state - 1] > best[state]) --state;
    if (best[state] == kImpossible) return {};
    std::vector<Label> path(frames.count);
    for (int32_t frame = frames.count - 1; frame >= 0; --frame) {
        path[frame] = lattice.label(state);
        state -= steps[static_cast<size_t>(frame) * states + state];
    }
    return collapse(frames, path);
}

}  // namespace

Reading best_path(const Frames& frames, const char* allowed) {
    std::vector<Label> path(frames.count);
    for (int32_t frame = 0; frame < frames.count; ++frame) {
        const float* row = frames[frame];
        Label best = kBlank;
        frames.each_at_least(frame, row[kBlank], [&](Label label) {
            if (allowed[label] && row[label] > row[best]) best = label;
        });
        path[frame] = best;
    }
    return with_all_paths(frames, collapse(frames, path));
}

Reading align(const Frames& frames, const std::vector<Label>& labels) {
    return with_all_paths(frames, viterbi(frames, labels));
}

std::vector<Mark> likeliest_marks(const Frames& frames, const std::vector<Label>& labels) {
    return viterbi(frames, labels).marks;
}

}  // namespace search
