// The CUDA passes over the scores. A warp takes one row, the classes of one frame of one sample,
// and leaves as a whole, so every shuffle has all its lanes.
#pragma once

#include "loss/cuda_saved.h"
#include "loss/scores.h"

namespace ctc {

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;
// Loads that a lane has in flight: enough for a large alphabet to use the memory's bandwidth.
constexpr int IN_FLIGHT = 8;

// The order of the additions is fixed, and every lane gets the same bits.
template <class Real>
CTC_INLINE Real warp_sum(Real value) {
    for (int step = WARP / 2; step; step /= 2) value += __shfl_xor_sync(ALL_LANES, value, step);
    return value;
}

template <class Real>
CTC_INLINE Real warp_largest(Real value) {
    for (int step = WARP / 2; step; step /= 2) {
        value = larger(value, __shfl_xor_sync(ALL_LANES, value, step));
    }
    return value;
}

// Reads a lane's share of the classes from `first` on. Past the end they are -inf.
template <class Score, class Real>
CTC_INLINE void load_share(const Score* row, int first, int classes, Real (&values)[IN_FLIGHT]) {
    Score scores[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; ++k) {
        // No branch stands between the loads, so that all start before any is awaited.
        const int c = first + k * WARP;
        scores[k] = row[c < classes ? c : first];
    }
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; ++k) {
        values[k] = first + k * WARP < classes ? widen(scores[k]) : -infinity<Real>();
    }
}

// Reads the row once: each lane rescales its sum whenever its peak rises.
template <class Score, class Real = RealOf<Score>>
CTC_INLINE Softmax<Real> softmax_of(const Score* row, int classes, int lane) {
    // The lowest finite value, as -inf less -inf would be NaN.
    Real peak = bit_cast<Real>(bit_cast<IntOf<Real>>(-infinity<Real>()) - 1), sum = 0;
    for (int first = lane; first < classes; first += IN_FLIGHT * WARP) {
        Real values[IN_FLIGHT], risen = peak, share = 0;
        load_share(row, first, classes, values);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; ++k) risen = larger(risen, values[k]);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; ++k) share += real_exp(values[k] - risen);
        sum = sum * real_exp(peak - risen) + share;
        peak = risen;
    }
    const Real row_peak = warp_largest(peak);
    sum = warp_sum(sum * real_exp(peak - row_peak));
    // A frame of nothing but -inf has no softmax.
    return {row_peak, sum == 0 ? infinity<Real>() * sum : sum};
}

template <class Score, class Real = RealOf<Score>>
CTC_INLINE void write_emissions(const Job& job, int t, int n, int lane) {
    const Sample sample = sample_of(job, n);
    if (t >= sample.frames) return;
    const Saved<Real> saved = saved_of<Real>(job, sample, n);
    const Score* row = scores_of<Score>(job, t, n);
    const Softmax<Real> softmax = softmax_of(row, job.classes, lane);
    if (lane == 0) saved.softmax[t] = softmax;
    const int* labels = labels_of(job, sample);
    Wide<Real>* emissions = saved.emissions + t * (sample.length + 1LL);
    for (int i = lane; i <= sample.length; i += WARP) {
        const int label = i < sample.length ? labels[i] : job.blank;
        emissions[i] = emission(widen(row[label]) - softmax.peak);
    }
}

template <class Score, class Real>
CTC_INLINE void fill_row(Score* row, int classes, int lane, Real value) {
    for (int c = lane; c < classes; c += WARP) narrow(value, row[c]);
}

// The gradient is the softmax less the occupancy of each class.
template <class Score, class Real = RealOf<Score>>
CTC_INLINE void write_gradient(const Job& job, int t, int n, int lane) {
    const Sample sample = sample_of(job, n);
    const int classes = job.classes, length = sample.length;
    Score* gradient = gradient_of<Score>(job, t, n);
    if (t >= sample.frames) return fill_row(gradient, classes, lane, Real(0));
    const Saved<Real> saved = saved_of<Real>(job, sample, n);
    const Wide<Real> total = *saved.total;
    // A NaN score makes the sample's gradient NaN. Without a path, it is zero.
    const Real nan_or_zero = 0 * total.mantissa;
    if (nan_or_zero != 0 || is_zero(total)) return fill_row(gradient, classes, lane, nan_or_zero);

    const Pair<Real>* alphas = saved.alphas + t * (length + 1LL);
    const Pair<Real>* betas = saved.betas + t * (length + 1LL);
    const auto in_label = [&](int i) {
        return occupancy(alphas[i].label, betas[length - 1 - i].label, total.exponent);
    };
    Real in_blanks = 0, in_labels = 0;
    for (int i = lane; i <= length; i += WARP) {
        in_blanks += occupancy(alphas[i].blank, betas[length - i].blank, total.exponent);
        if (i < length) in_labels += in_label(i);
    }
    in_blanks = warp_sum(in_blanks);
    const Real in_frame = in_blanks + warp_sum(in_labels);

    const Score* row = scores_of<Score>(job, t, n);
    const Softmax<Real> softmax = saved.softmax[t];
    const Real scale = scale_of<Real>(job, sample, n), inverse_sum = 1 / softmax.sum;
    const auto write = [&](int c, Real score, Real share_of_paths) {
        const Real probability = real_exp(score - softmax.peak) * inverse_sum;
        narrow((probability - share_of_paths) * scale, gradient[c]);
    };
    for (int first = lane; first < classes; first += IN_FLIGHT * WARP) {
        Real values[IN_FLIGHT];
        load_share(row, first, classes, values);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; ++k) {
            if (first + k * WARP < classes) write(first + k * WARP, values[k], 0);
        }
    }

    // The label's classes are written again, by other lanes, which must come second.
    __syncwarp();
    if (lane == 0) write(job.blank, widen(row[job.blank]), in_blanks / in_frame);
    const int* labels = labels_of(job, sample);
    for (int i = lane; i < length; i += WARP) {
        // One lane adds up a class, in the order of the label: no atomics, so the bits repeat.
        if (!saved.links[i].is_first) continue;
        Real in_class = 0;
        for (int same = i; same < length; same = saved.links[same].next) in_class += in_label(same);
        write(labels[i], widen(row[labels[i]]), in_class / in_frame);
    }
}

}  // namespace ctc
