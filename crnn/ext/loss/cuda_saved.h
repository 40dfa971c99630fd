// How the CUDA kernels lay out the memory that forward saves.
#pragma once

#include "loss/lattice.h"

namespace ctc {

template <class Real>
struct alignas(2 * sizeof(Real)) Softmax {
    Real peak, sum;
};

// Chains the positions of a label that have the same class.
struct alignas(8) Link {
    int next;  // or the label's length
    int is_first;
};

// One sample's part. A row is a frame, and has `length + 1` entries. For the batch, this takes less
// than 10 reals for each entry of the label table and each of `frames + 1` rows, as cuda.py allows.
template <class Real>
struct Saved {
    Pair<Real>* alphas;     // rows of pairs, with their emissions
    Pair<Real>* betas;      // rows of the reversed label's pairs, without
    Wide<Real>* emissions;  // rows of the labels, then the blank
    Wide<Real>* edges;      // for each direction and frame: what a tile of pairs hands to the next
    Softmax<Real>* softmax; // for each frame
    Wide<Real>* total;      // the sum over all paths; its mantissa is NaN if a score is
    Link* links;            // for each position
};

// Cuts an array for the whole batch off the free memory, and returns one sample's part of it.
template <class Item>
CTC_INLINE Item* carve(char*& free_memory, long long count, long long first) {
    Item* items = reinterpret_cast<Item*>(free_memory);
    free_memory += count * sizeof(Item);
    return items + first;
}

template <class Real>
CTC_INLINE Saved<Real> saved_of(const Job& job, Sample sample, int n) {
    const long long frames = job.frames, labels = label_count(job);
    const long long cells = frames * (labels + job.samples);
    const long long first_cell = frames * (sample.first_label + n);
    char* memory = static_cast<char*>(after_table(job));
    Saved<Real> saved;
    saved.alphas = carve<Pair<Real>>(memory, cells, first_cell);
    saved.betas = carve<Pair<Real>>(memory, cells, first_cell);
    saved.emissions = carve<Wide<Real>>(memory, cells, first_cell);
    saved.edges = carve<Wide<Real>>(memory, 2 * frames * job.samples, 2 * frames * n);
    saved.softmax = carve<Softmax<Real>>(memory, frames * job.samples, frames * n);
    saved.total = carve<Wide<Real>>(memory, job.samples, n);
    saved.links = carve<Link>(memory, labels, sample.first_label);
    return saved;
}

}  // namespace ctc
