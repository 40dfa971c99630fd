// The softmax of a row, the classes of one frame of one sample, vectorised over the classes.
#pragma once

#include "loss/lanes.h"

namespace ctc {

template <class Real, class Vector = VectorOf<Real>>
CTC_INLINE Real peak_of(const Real* row, int classes) {
    const int whole = classes / LANES<Vector> * LANES<Vector>;
    Vector peak = load_first(row + whole, classes - whole);
    for (int c = 0; c < whole; c += LANES<Vector>) peak = larger(peak, load<Vector>(row + c));
    return lane_of<Real>(largest_of_lanes(peak), 0);
}

// Meanwhile fetches the row `ahead`, which lies too far off for the processor to foresee.
template <class Real, class Score, class Vector = VectorOf<Real>>
CTC_INLINE Real sum_of_exps(const Real* row, int classes, Real peak, const Score* ahead) {
    // Small terms are first added to each other, lest one large term swallow them all.
    constexpr int BLOCK = 16;
    const int whole = classes / LANES<Vector> * LANES<Vector>;
    Vector sum = real_exp(load_first(row + whole, classes - whole) - peak), block{};
    for (int c = 0; c < whole;) {
        for (int i = 0; i < BLOCK && c < whole; ++i, c += LANES<Vector>) {
            prefetch(ahead + c);
            block += real_exp(load<Vector>(row + c) - peak);
        }
        // What rounding leaves out of the sum starts the next block.
        const Vector before = sum;
        sum += block;
        block -= sum - before;
    }
    prefetch(ahead + whole);
    prefetch(ahead + classes - 1);
    return lane_of<Real>(sum_of_lanes(sum), 0);
}

template <class Real, class Vector = VectorOf<Real>>
CTC_INLINE void write_exps(const Real* row, int classes, Real peak, Real factor, Real* to) {
    const int whole = classes / LANES<Vector> * LANES<Vector>, rest = classes - whole;
    for (int c = 0; c < whole; c += LANES<Vector>) {
        store(to + c, real_exp(load<Vector>(row + c) - peak) * factor);
    }
    store_first(to + whole, rest, real_exp(load_first(row + whole, rest) - peak) * factor);
}

}  // namespace ctc
