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
constexpr int FRAMES_PER_TASK = 4;
// Below this, backward mostly reads what forward saved, so a thread keeps the samples that are in
// its cache. Above it, it mostly writes the gradient, so a thread takes whole frames of that.
constexpr int MANY_CLASSES = 1024;
constexpr int MOST_GROUPS = 64;  // Keeps the number of tasks within an int.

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

int part_start(long long count, int part, int parts) { return int(count * part / parts); }

// Calls `task(index, scratch)` for each index. No result depends on which thread takes it.
// A thread begins with the same run of tasks in every call, and then helps the others.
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

    struct alignas(128) Run {
        std::atomic<int> taken = 0;
    };
    std::vector<Run> runs(workers);
    // Always the whole team: OpenMP would end the threads that a smaller one leaves out.
    run_on_threads(threads, [&](int worker) {
        if (worker >= workers) return;
        for (int turn = 0; turn < workers; ++turn) {
            const int run = (worker + turn) % workers, first = part_start(tasks, run, workers);
            const int end = part_start(tasks, run + 1, workers);
            for (int index; (index = first + runs[run].taken++) < end;) {
                task(index, static_cast<char*>(scratch) + worker * share);
            }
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
    const int groups =
        job.classes < MANY_CLASSES ? std::min({threads, job.samples, MOST_GROUPS}) : 1;
    const int strips = (job.frames + FRAMES_PER_TASK - 1) / FRAMES_PER_TASK;
    const size_t bytes = kernel.backward_bytes(job);
    share_out(job, groups * strips, threads, bytes, [&](int task, void* scratch) {
        const int group = task / strips, first = task % strips * FRAMES_PER_TASK;
        const Span samples{part_start(job.samples, group, groups),
                           part_start(job.samples, group + 1, groups)};
        const Span frames{first, std::min(first + FRAMES_PER_TASK, job.frames)};
        kernel.backward(job, samples, frames, scratch);
    });
}

}  // namespace ctc
