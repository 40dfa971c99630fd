// Runs the CPU kernel over a batch.
#pragma once

#include <string>
#include <vector>

#include "loss/job.h"

namespace ctc {

// The SIMD levels that this processor runs, best first. `level` below is an index into them.
std::vector<std::string> simd_levels();

void forward_batch(const Job& job, int level, int threads);
void backward_batch(const Job& job, int level, int threads);

}  // namespace ctc
