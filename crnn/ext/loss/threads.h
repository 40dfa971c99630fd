#pragma once

#include <functional>

namespace ctc {

// Calls `work` once on each of up to `threads` threads, numbered from this one, and waits for all.
// `work` must not throw.
void run_on_threads(int threads, std::function<void(int number)> work);

}  // namespace ctc
