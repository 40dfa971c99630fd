// The CUDA kernels, which crnn/model/ctc/cuda.py launches. NVRTC compiles them on first use, for
// one type of score. To profile them: nvcc -cubin -arch=sm_90 -Icrnn/ext crnn/ext/loss/kernels.cu

#include "loss/cuda_rows.h"
#include "loss/cuda_sweep.h"

#if !defined(SCORE)
#define SCORE float32
#endif

using namespace ctc;
using Score = SCORE;
using Real = RealOf<Score>;

// A piece of the label table, mirrored in cuda.py. A launch copies its argument before it returns,
// so unlike a copy from the host it never waits, and leaves no buffer that a graph needs alive.
struct TablePiece {
    int* destination;
    int count;
    int entries[1020];
};

extern "C" __global__ void ctc_upload(const TablePiece piece) {
    for (int i = threadIdx.x; i < piece.count; i += blockDim.x) {
        piece.destination[i] = piece.entries[i];
    }
}

CTC_INLINE long long row_of_warp() {
    return 1LL * blockIdx.x * (blockDim.x / WARP) + threadIdx.x / WARP;
}

extern "C" __global__ void __launch_bounds__(MAX_BLOCK) ctc_emissions(const Job job) {
    const long long row = row_of_warp(), t = row / job.samples;
    if (t < job.frames) write_emissions<Score>(job, t, row % job.samples, threadIdx.x % WARP);
}

// The grid is samples by directions: both run side by side.
extern "C" __global__ void __launch_bounds__(MAX_BLOCK) ctc_sweep(const Job job) {
    const int n = blockIdx.x;
    const bool reversed = blockIdx.y == 1;
    const Sample sample = sample_of(job, n);
    const Saved<Real> saved = saved_of<Real>(job, sample, n);
    const Wide<Real> total = sweep(job, sample, saved, reversed);
    if (reversed) {
        write_links(labels_of(job, sample), sample.length, saved.links);
    } else if (threadIdx.x < WARP) {
        write_cost(job, sample, n, saved, total);
    }
}

extern "C" __global__ void __launch_bounds__(MAX_BLOCK) ctc_gradient(const Job job) {
    const long long row = row_of_warp(), t = row / job.samples;
    if (t < job.frames) write_gradient<Score>(job, t, row % job.samples, threadIdx.x % WARP);
}
