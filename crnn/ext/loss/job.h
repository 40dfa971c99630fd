// What Python hands to the CPU and CUDA kernels alike.
#pragma once

#include "loss/wide.h"

namespace ctc {

enum class ScoreType : int { float32, float64, float16, bfloat16 };

// Mirrored by `Job` in crnn/model/ctc/job.py. Reals are doubles for float64 scores, else floats.
struct Job {
    const void* scores;    // [frames, samples, classes], with adjacent classes
    void* saved;           // the label table, then whatever forward leaves for backward
    void* costs;           // forward: a real for each sample
    const void* upstream;  // backward: the reals by which to scale each sample's gradient
    void* gradient;        // backward: like the scores, and contiguous
    long long frame_stride, sample_stride, upstream_stride;
    int frames, samples, classes;
    ScoreType score_type;
    int blank, mean, zero_infinity, for_gradient;
};

// The label table is one of these for each sample, and then all labels as ints.
struct Sample {
    int frames, length, first_label;
};

CTC_INLINE Sample sample_of(const Job& job, int n) {
    return static_cast<const Sample*>(job.saved)[n];
}

CTC_INLINE const int* labels_of(const Job& job, Sample sample) {
    return static_cast<const int*>(job.saved) + 3LL * job.samples + sample.first_label;
}

CTC_INLINE long long label_count(const Job& job) {
    const Sample last = sample_of(job, job.samples - 1);
    return last.first_label + last.length;
}

// The first 32-byte boundary after the table.
CTC_INLINE void* after_table(const Job& job) {
    const long long bytes = 4 * (3LL * job.samples + label_count(job));
    return static_cast<char*>(job.saved) + (bytes + 31) / 32 * 32;
}

template <class Score>
CTC_INLINE const Score* scores_of(const Job& job, int t, int n) {
    return static_cast<const Score*>(job.scores) + t * job.frame_stride + n * job.sample_stride;
}

template <class Score>
CTC_INLINE Score* gradient_of(const Job& job, int t, int n) {
    return static_cast<Score*>(job.gradient) + (1LL * t * job.samples + n) * job.classes;
}

}  // namespace ctc
