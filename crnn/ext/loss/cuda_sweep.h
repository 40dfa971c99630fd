// The CUDA recursion. A block takes one direction of one sample, and a thread keeps one pair in
// registers through all frames. Paths only move on, so a label longer than the block is swept one
// tile of pairs after another.
#pragma once

#include "loss/cuda_rows.h"

namespace ctc {

constexpr int MAX_BLOCK = 256;

// What a thread needs from global memory for one frame.
template <class Real>
struct StepInput {
    Wide<Real> blank, label, edge;
};

// Sweeps the pairs from `first_pair` on, and returns this thread's after the last frame. Threads
// beyond the label's end keep step, as every thread must reach every barrier.
template <class Real>
CTC_INLINE Pair<Real> sweep_tile(const Job& job, Sample sample, const Saved<Real>& saved,
                                 bool reversed, int first_pair) {
    // A step is shorter than a load from global memory, so inputs are fetched a stretch ahead.
    constexpr int STRETCH = 32 / sizeof(Real);
    // Two buffers make one barrier a step enough.
    __shared__ Wide<Real> handed_on[2][MAX_BLOCK];

    const int thread = threadIdx.x, pair = first_pair + thread;
    const int length = sample.length, frames = sample.frames;
    const int position = reversed ? length - 1 - pair : pair;
    const int* labels = labels_of(job, sample);
    const bool has_label = pair < length;
    const bool may_skip =
        has_label && pair > 0 && labels[position] != labels[position + (reversed ? 1 : -1)];
    const bool takes_edge = thread == 0 && first_pair > 0;
    const bool gives_edge = thread == int(blockDim.x) - 1 && has_label;
    const bool stores = job.for_gradient && pair <= length;

    Wide<Real>* edges = saved.edges + (reversed ? job.frames : 0);
    Pair<Real>* lattice = reversed ? saved.betas : saved.alphas;
    const auto row_of = [&](int step) {
        return (reversed ? frames - 1 - step : step) * (length + 1LL);
    };
    const auto fetch = [&](int step) {
        StepInput<Real> input{zero<Real>(), zero<Real>(), zero<Real>()};
        if (step < frames) input.blank = saved.emissions[row_of(step) + length];
        if (step < frames && has_label) input.label = saved.emissions[row_of(step) + position];
        if (step < frames && takes_edge) input.edge = edges[step];
        return input;
    };

    // Before the first frame, every path is in the outermost blank.
    Pair<Real> state{pair == 0 ? one<Real>() : zero<Real>(), zero<Real>()};
    StepInput<Real> inputs[STRETCH], coming[STRETCH];
#pragma unroll
    for (int k = 0; k < STRETCH; ++k) coming[k] = fetch(k);
    for (int first_step = 0; first_step < frames; first_step += STRETCH) {
#pragma unroll
        for (int k = 0; k < STRETCH; ++k) {
            inputs[k] = coming[k];
            coming[k] = fetch(first_step + STRETCH + k);
        }
#pragma unroll
        for (int k = 0; k < STRETCH; ++k) {
            const int step = first_step + k;
            if (step >= frames) break;
            handed_on[k % 2][thread] = state.label;
            __syncthreads();
            // Thread 0 fetched the last tile's edge before the barrier, so it may be replaced.
            if (gives_edge) edges[step] = state.label;
            Wide<Real> neighbour = inputs[k].edge;
            if (thread > 0) neighbour = handed_on[k % 2][thread - 1];
            const Pair<Real> arrived = arrive(state, neighbour, may_skip);
            state = emit(arrived, inputs[k].blank, inputs[k].label);
            if (stores) {
                lattice[row_of(step) + pair] = {select(reversed, arrived.blank, state.blank),
                                                select(reversed, arrived.label, state.label)};
            }
        }
    }
    return state;
}

// Returns the sum over all paths, in every thread.
template <class Real>
CTC_INLINE Wide<Real> sweep(const Job& job, Sample sample, const Saved<Real>& saved,
                            bool reversed) {
    __shared__ Pair<Real> ends;
    for (int first_pair = 0; first_pair <= sample.length; first_pair += blockDim.x) {
        const Pair<Real> state = sweep_tile(job, sample, saved, reversed, first_pair);
        const int pair = first_pair + threadIdx.x;
        if (pair == sample.length) ends.blank = state.blank;
        if (pair == sample.length - 1) ends.label = state.label;
        // Publishes the ends and the edges, and frees the shared buffers for the next tile.
        __syncthreads();
    }
    return sample.length > 0 ? ends.blank + ends.label : ends.blank;
}

// For the block's first warp.
template <class Real>
CTC_INLINE void write_cost(const Job& job, Sample sample, int n, const Saved<Real>& saved,
                           Wide<Real> total) {
    double logs = 0;
    for (int t = threadIdx.x; t < sample.frames; t += WARP) {
        logs += log(double(saved.softmax[t].sum));
    }
    logs = warp_sum(logs);
    if (threadIdx.x > 0) return;
    static_cast<Real*>(job.costs)[n] = cost_of(job, sample, total, logs);
    *saved.total = {total.mantissa + Real(0 * logs), total.exponent};
}

CTC_INLINE void write_links(const int* labels, int length, Link* links) {
    for (int i = threadIdx.x; i < length; i += blockDim.x) {
        int next = i + 1, previous = i - 1;
        while (next < length && labels[next] != labels[i]) ++next;
        while (previous >= 0 && labels[previous] != labels[i]) --previous;
        links[i] = {next, previous < 0};
    }
}

}  // namespace ctc
