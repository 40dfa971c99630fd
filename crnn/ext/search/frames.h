// What every decoder takes and gives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <vector>

namespace search {

using Label = int32_t;
using Flags = std::vector<uint8_t>;
constexpr Label kBlank = 0;
constexpr int32_t kNone = -1;
constexpr double kImpossible = -std::numeric_limits<double>::infinity();

// Reaches Python as CrnnError.
struct BadInput : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// A view of one line's log-probabilities.
struct Frames {
    const float* data;
    int32_t count;
    int32_t classes;

    const float* operator[](int32_t frame) const { return data + std::ptrdiff_t{frame} * classes; }

    void check() const {
        // Rounding and smoothing can leave a log-probability slightly above 0.
        constexpr float kHighest = 0.01f;
        const float* end = (*this)[count];
        int32_t too_high = 0, negative = count == 0 || classes == 1;
        for (const float* value = data; value < end; ++value) too_high |= !(*value <= kHighest);
        for (Label label = 0; !negative && label < classes; ++label) negative = data[label] < 0;
        if (too_high || !negative) {
            throw BadInput(
                "expected log-probabilities, but received positive values or NaN; "
                "take the log of probabilities, or the log-softmax of raw scores");
        }
    }

    // Few labels reach the cutoff, so whole blocks are ruled out by a test that vectorises.
    template <class Visit>
    void each_at_least(int32_t frame, float cutoff, Visit visit) const {
        constexpr Label kBlock = 32;
        const float* row = (*this)[frame];
        for (Label start = 0; start < classes; start += kBlock) {
            const Label end = classes - start < kBlock ? classes : start + kBlock;
            int32_t left = 0;
            for (Label label = start; label < end; ++label) left += row[label] >= cutoff;
            for (Label label = start; left; ++label) {
                if (row[label] < cutoff) continue;
                visit(label);
                --left;
            }
        }
    }
};

// The frames that wrote one symbol, and its highest log-probability in them.
// crnn.decoding.positions.MARK has the same layout.
struct Mark {
    int32_t first;
    int32_t last;
    float log_prob;
};

struct Reading {
    std::vector<Label> labels;
    std::vector<Mark> marks;
    double optical = kImpossible;  // The log of the CTC probability of the labels.
    double language = 0;           // The language model's weighted score.

    double score() const { return optical + language; }
};

}  // namespace search
