#pragma once

#include <functional>

namespace ctc {

// Calls `work` once on each of up to `threads` threads, this one among them, and waits for all.
// `work` must not throw.
void run_on_threads(int threads, std::function<void()> work);

}  // namespace ctc
