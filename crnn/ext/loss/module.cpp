// crnn.ext._loss. Tensors cross as addresses: a NumPy view would forbid their owner to resize them,
// as old training scripts do, and DLPack would take longer than a small batch's loss.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "loss/batch.h"
#include "loss/table.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace {

ctc::Job unpack(const nb::bytes& packed) {
    ctc::Job job;
    if (packed.size() != sizeof job) throw std::logic_error("job.py and job.h disagree");
    memcpy(&job, packed.c_str(), sizeof job);
    return job;
}

nb::bytes make_table(const nb::bytes& job, uintptr_t labels, std::vector<int64_t> shape,
                     std::vector<int64_t> frames, std::vector<int64_t> lengths) {
    const ctc::Targets targets{reinterpret_cast<const int64_t*>(labels), std::move(shape),
                               std::move(frames), std::move(lengths)};
    const std::vector<int> table = ctc::make_table(unpack(job), targets);
    return nb::bytes(table.data(), table.size() * sizeof(int));
}

void forward(const nb::bytes& packed, const nb::bytes& table, int level, int threads) {
    const ctc::Job job = unpack(packed);
    memcpy(job.saved, table.c_str(), table.size());
    const nb::gil_scoped_release released;
    ctc::forward_batch(job, level, threads);
}

void backward(const nb::bytes& packed, int level, int threads) {
    const ctc::Job job = unpack(packed);
    const nb::gil_scoped_release released;
    ctc::backward_batch(job, level, threads);
}

}  // namespace

NB_MODULE(_loss, module) {
    module.def("simd_levels", ctc::simd_levels);
    module.def("make_table", make_table, "job"_a, "labels"_a, "shape"_a, "frames"_a, "lengths"_a);
    module.def("forward", forward, "job"_a, "table"_a, "level"_a, "threads"_a);
    module.def("backward", backward, "job"_a, "level"_a, "threads"_a);
}
