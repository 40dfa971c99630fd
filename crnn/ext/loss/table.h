// Checks a batch's labels and lengths, and packs them into the table that job.h describes.
#pragma once

#include <climits>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "loss/job.h"

namespace ctc {

struct Targets {
    const int64_t* labels;
    std::vector<int64_t> shape;  // [all labels], or [samples, longest] with padding
    std::vector<int64_t> frames, lengths;
};

inline void append(std::string& message, const char* text) { message += text; }
inline void append(std::string& message, int64_t number) { message += std::to_string(number); }

// Python sees a ValueError.
template <class... Parts>
[[noreturn]] void refuse(Parts... parts) {
    std::string message;
    (append(message, parts), ...);
    throw std::invalid_argument(message);
}

// Returns the number of labels.
inline int64_t check_lengths(const Job& job, const Targets& targets) {
    const int64_t samples = job.samples, room = targets.shape.back();
    const bool padded = targets.shape.size() == 2;
    if (std::ssize(targets.frames) != samples || std::ssize(targets.lengths) != samples) {
        refuse("the scores [T, N, C] have N = ", samples, " samples, but there are ",
               std::ssize(targets.frames), " input lengths and ", std::ssize(targets.lengths),
               " target lengths");
    }
    if (padded && targets.shape[0] != samples) {
        refuse("padded targets need ", samples, " rows, one a sample, not ", targets.shape[0]);
    }
    int64_t count = 0;
    for (int n = 0; n < samples; ++n) {
        if (targets.frames[n] < 0 || targets.frames[n] > job.frames) {
            refuse("sample ", n, " has the input length ", targets.frames[n],
                   ", but the scores [T, N, C] have T = ", job.frames, " frames");
        }
        if (targets.lengths[n] < 0 || targets.lengths[n] > room) {
            refuse("sample ", n, " has the target length ", targets.lengths[n],
                   ", but the targets have room for 0 to ", room, " labels");
        }
        count += targets.lengths[n];
    }
    if (!padded && count != room) {
        refuse("the target lengths add up to ", count, ", but there are ", room, " labels");
    }
    if (count > INT_MAX / 2) refuse("a batch cannot have ", count, " labels");
    return count;
}

inline std::vector<int> make_table(const Job& job, const Targets& targets) {
    const size_t header = 3 * size_t(job.samples);
    std::vector<int> table(header + check_lengths(job, targets));
    const bool padded = targets.shape.size() == 2;
    int first = 0;
    for (int n = 0; n < job.samples; ++n) {
        const Sample sample{int(targets.frames[n]), int(targets.lengths[n]), first};
        memcpy(&table[3 * size_t(n)], &sample, sizeof sample);
        const int64_t* labels = targets.labels + (padded ? n * targets.shape[1] : first);
        for (int i = 0; i < sample.length; ++i) {
            if (labels[i] < 0 || labels[i] >= job.classes || labels[i] == job.blank) {
                refuse("sample ", n, " has the label ", labels[i], " at position ", i,
                       "; labels go from 0 to ", job.classes - 1, " and exclude the blank, ",
                       job.blank);
            }
            table[header + first + i] = int(labels[i]);
        }
        first += sample.length;
    }
    return table;
}

}  // namespace ctc
