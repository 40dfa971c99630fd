// Between two operations, torch's OpenMP threads spin, and threads of our own would fight them for
// the cores. So where torch has loaded an OpenMP runtime we borrow its team, without linking to it.

#include "loss/threads.h"

#include <system_error>
#include <thread>
#include <vector>

#if defined(__linux__)
#include <dlfcn.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <string>
#endif

namespace ctc {
namespace {

// GOMP_parallel, which the GNU, LLVM and Intel runtimes all export.
using RunTeam = void (*)(void (*work)(void*), void* argument, unsigned threads, unsigned flags);

#if defined(__linux__)

// Whether this process was forked before it loaded us: PF_FORKNOEXEC in the flags of proc(5).
bool was_forked() {
    constexpr unsigned FORKED_WITHOUT_EXEC = 0x40;
    std::string line, skipped;
    std::getline(std::ifstream("/proc/self/stat"), line);
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    for (int field = 3; field < 9; ++field) fields >> skipped;
    unsigned flags = 0;
    return !(fields >> flags) || (flags & FORKED_WITHOUT_EXEC);
}

// A team does not survive a fork: the child would wait for its threads for ever.
const pid_t team_owner = was_forked() ? 0 : getpid();

RunTeam openmp_team() {
    static const auto team = reinterpret_cast<RunTeam>(dlsym(RTLD_DEFAULT, "GOMP_parallel"));
    return getpid() == team_owner ? team : nullptr;
}

int number_in_team() {
    static const auto ask = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_thread_num"));
    return ask();
}

#else

RunTeam openmp_team() { return nullptr; }
int number_in_team() { return 0; }

#endif

}  // namespace

void run_on_threads(int threads, std::function<void(int)> work) {
    if (threads <= 1) return work(0);
    if (const RunTeam team = openmp_team()) {
        const auto call = [](void* task) {
            (*static_cast<std::function<void(int)>*>(task))(number_in_team());
        };
        return team(call, &work, threads, 0);
    }
    std::vector<std::thread> others;
    others.reserve(threads - 1);
    try {
        for (int number = 1; number < threads; ++number) {
            others.emplace_back(std::ref(work), number);
        }
    } catch (const std::system_error&) {
        // The system has no more threads to give. Those that started share the work.
    }
    work(0);
    for (std::thread& other : others) other.join();
}

}  // namespace ctc
