// Just enough CUDA to run kernels.cu on a CPU, with one fiber for each thread of a block.
//
// A fiber runs until it meets a barrier or a shuffle, and a warp runs as far as it can before the
// next starts, so threads are as far out of step as the source allows. This shows faults of logic
// and of synchronisation. It says nothing of a GPU's memory ordering or speed.

#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <set>
#include <string>

namespace emulator {

enum class State { ready, at_warp_barrier, at_block_barrier, finished };

struct Fiber {
    ucontext_t context;
    State state;
    int shuffles;
    double offered[2];
    char stack[1 << 16];
};

Fiber fibers[1024];
ucontext_t scheduler;
std::function<void()> kernel;
std::set<void*> poisoned;

}  // namespace emulator

struct {
    unsigned x, y;
} threadIdx, blockIdx, blockDim;

void wait_as(emulator::State state) {
    emulator::Fiber& fiber = emulator::fibers[threadIdx.x];
    fiber.state = state;
    swapcontext(&fiber.context, &emulator::scheduler);
}

void __syncthreads() { wait_as(emulator::State::at_block_barrier); }
void __syncwarp() { wait_as(emulator::State::at_warp_barrier); }

template <class Real>
Real __shfl_xor_sync(unsigned, Real value, int lane_mask) {
    const int slot = emulator::fibers[threadIdx.x].shuffles++ % 2;
    emulator::fibers[threadIdx.x].offered[slot] = value;
    __syncwarp();
    return Real(emulator::fibers[threadIdx.x ^ lane_mask].offered[slot]);
}

// emulator.py calls this after each __shared__ declaration, so that a block starts with rubbish.
template <class Variable>
void poison_once(Variable& variable) {
    if (emulator::poisoned.insert(&variable).second) memset(&variable, 0x11, sizeof variable);
}

#define __global__
#define __launch_bounds__(threads)
#define __shared__ static
#include "loss/kernels.cu"

namespace emulator {

bool release(Fiber* first, int count, State waiting) {
    if (!std::all_of(first, first + count, [&](Fiber& f) { return f.state == waiting; })) {
        return false;
    }
    for (int i = 0; i < count; ++i) first[i].state = State::ready;
    return true;
}

void run_warp(int warp, bool descending) {
    do {
        for (int i = 0; i < WARP; ++i) {
            threadIdx.x = warp * WARP + (descending ? WARP - 1 - i : i);
            Fiber& fiber = fibers[threadIdx.x];
            if (fiber.state == State::ready) swapcontext(&scheduler, &fiber.context);
        }
    } while (release(fibers + warp * WARP, WARP, State::at_warp_barrier));
}

// False if some threads wait at a barrier that others never reach.
bool run_block(int threads, bool descending) {
    poisoned.clear();
    for (Fiber* fiber = fibers; fiber < fibers + threads; ++fiber) {
        getcontext(&fiber->context);
        fiber->context.uc_stack = {fiber->stack, 0, sizeof fiber->stack};
        makecontext(&fiber->context, [] { kernel(), wait_as(State::finished); }, 0);
        fiber->state = State::ready;
        fiber->shuffles = 0;
    }
    const int warps = threads / WARP;
    do {
        for (int i = 0; i < warps; ++i) run_warp(descending ? warps - 1 - i : i, descending);
    } while (release(fibers, threads, State::at_block_barrier));
    return release(fibers, threads, State::finished);
}

template <class Argument>
bool bind(void (*function)(Argument), const char* bytes, size_t size) {
    Argument argument;
    if (size != sizeof argument || size > 4096) return false;
    memcpy(&argument, bytes, size);
    kernel = [=] { function(argument); };
    return true;
}

// Returns what went wrong, if anything.
extern "C" __attribute__((visibility("default")))
const char* launch(const char* name, unsigned grid_x, unsigned grid_y, unsigned threads,
                   const char* argument, size_t size, bool descending) {
    const std::string wanted = name;
    const bool bound = wanted == "ctc_upload"      ? bind(ctc_upload, argument, size)
                       : wanted == "ctc_emissions" ? bind(ctc_emissions, argument, size)
                       : wanted == "ctc_sweep"     ? bind(ctc_sweep, argument, size)
                       : wanted == "ctc_gradient"  ? bind(ctc_gradient, argument, size)
                                                   : false;
    if (!bound) return "no kernel has this name and size of argument";
    if (!grid_x || !grid_y || !threads || threads % WARP || threads > MAX_BLOCK) {
        return "invalid grid or block";
    }
    blockDim = {threads, 1};
    for (blockIdx.y = 0; blockIdx.y < grid_y; ++blockIdx.y) {
        for (blockIdx.x = 0; blockIdx.x < grid_x; ++blockIdx.x) {
            if (!run_block(threads, descending)) return "threads diverged at a barrier";
        }
    }
    return nullptr;
}

}  // namespace emulator
