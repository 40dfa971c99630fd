// The CPU kernel, as each SIMD level offers it.
#pragma once

#include <stddef.h>

#include "loss/job.h"

namespace ctc {

constexpr size_t SCRATCH_ALIGNMENT = 256;

struct Span {
    int first, end;
};

struct CpuKernel {
    // Scratch memory for one sample's forward pass, and for any backward pass.
    size_t (*forward_bytes)(const Job&, Sample);
    size_t (*backward_bytes)(const Job&);
    void (*forward)(const Job&, int sample, void* scratch);
    void (*backward)(const Job&, Span samples, Span frames, void* scratch);
};

CpuKernel baseline_kernel(ScoreType);
CpuKernel avx2_kernel(ScoreType);
CpuKernel avx512_kernel(ScoreType);

}  // namespace ctc
