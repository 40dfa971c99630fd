#include "loss/batch.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>

#include "loss/cpu.h"
#include "loss/threads.h"

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace ctc {
namespace {

// Fewer scores and labels than this are done before a second thread has started.
constexpr long long WORK_FOR_THREADS = 30'000;
// Backward is shared out by frames, so that each thread writes adjacent memory.
constexpr int FRAMES_PER_TASK = 4;

struct Level {
    const char* name;
    CpuKernel (*kernel)(ScoreType);
};

std::vector<Level> detect_levels() {
    std::vector<Level> levels;
#if defined(CTC_X86_LEVELS)
    __builtin_cpu_init();
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    if (avx2 && avx512) levels.push_back({"avx512", avx512_kernel});
    if (avx2) levels.push_back({"avx2", avx2_kernel});
#endif
    levels.push_back({"baseline", baseline_kernel});
    return levels;
}

const std::vector<Level> LEVELS = detect_levels();

constexpr size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

// Touching a large fresh buffer for the first time, in 4 kB pages, costs more than computing it.
void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) {
#if defined(MADV_HUGEPAGE)
    constexpr size_t HUGE_PAGE = 2 << 20;
    if (bytes < 2 * HUGE_PAGE) return;
    const uintptr_t address = reinterpret_cast<uintptr_t>(start);
    const uintptr_t first = round_up(address, HUGE_PAGE);
    madvise(reinterpret_cast<void*>(first), (address + bytes - first) / HUGE_PAGE * HUGE_PAGE,
            MADV_HUGEPAGE);
#endif
}

// Calls `task(index, scratch)` for each index. No result depends on which thread takes it.
template <class Task>
void share_out(const Job& job, int tasks, int threads, size_t scratch_bytes, Task task) {
    const long long work = job.frames * (1LL * job.samples * job.classes + 4 * label_count(job));
    if (tasks == 1 || work < WORK_FOR_THREADS) threads = 1;
    const int workers = std::min(threads, tasks);

    const size_t share = round_up(scratch_bytes, SCRATCH_ALIGNMENT);
    size_t bytes = workers * share + SCRATCH_ALIGNMENT;
    const std::unique_ptr<char[]> memory(new char[bytes]);
    void* scratch = memory.get();
    std::align(SCRATCH_ALIGNMENT, workers * share, scratch, bytes);
    prefer_huge_pages(scratch, bytes);

    std::atomic<int> next_worker = 0, next_task = 0;
    // Always the whole team: OpenMP would end the threads that a smaller one leaves out.
    run_on_threads(threads, [&] {
        const int worker = next_worker++;
        if (worker >= workers) return;
        for (int index; (index = next_task++) < tasks;) {
            task(index, static_cast<char*>(scratch) + worker * share);
        }
    });
}

size_t score_bytes(ScoreType type) {
    return type == ScoreType::float64 ? 8 : type == ScoreType::float32 ? 4 : 2;
}

}  // namespace

std::vector<std::string> simd_levels() {
    std::vector<std::string> names;
    for (const Level& level : LEVELS) names.push_back(level.name);
    return names;
}

void forward_batch(const Job& job, int level, int threads) {
    const CpuKernel kernel = LEVELS.at(level).kernel(job.score_type);
    size_t bytes = 0;
    for (int n = 0; n < job.samples; ++n) {
        bytes = std::max(bytes, kernel.forward_bytes(job, sample_of(job, n)));
    }
    prefer_huge_pages(job.saved, sizeof(float) * job.frames * label_count(job));
    share_out(job, job.samples, threads, bytes,
              [&](int n, void* scratch) { kernel.forward(job, n, scratch); });
}

void backward_batch(const Job& job, int level, int threads) {
    const CpuKernel kernel = LEVELS.at(level).kernel(job.score_type);
    prefer_huge_pages(job.gradient,
                      score_bytes(job.score_type) * job.frames * job.samples * job.classes);
    const int tasks = (job.frames + FRAMES_PER_TASK - 1) / FRAMES_PER_TASK;
    share_out(job, tasks, threads, kernel.backward_bytes(job), [&](int task, void* scratch) {
        const int first = task * FRAMES_PER_TASK;
        kernel.backward(job, first, std::min(first + FRAMES_PER_TASK, job.frames), scratch);
    });
}

}  // namespace ctc
