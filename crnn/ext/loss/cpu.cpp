// The CPU kernel: the softmax and the gradient, around the recursions. It is compiled once for
// each SIMD level, so it calls no inline function of the standard library (see CTC_INLINE).
//
// Forward reads the scores once and saves little. Backward writes the gradient once, already
// scaled, which matters most when the alphabet is large.

#include "loss/cpu.h"

#include "loss/cpu_sweeps.h"
#include "loss/scores.h"

namespace ctc {
namespace {

// Sums are made in blocks of this many vectors, lest one large term swallow many small ones.
constexpr int SUM_BLOCK = 16;
// A sample's rows lie too far apart for the processor to fetch the next by itself.
constexpr int FRAMES_AHEAD = 3;

template <class Real>
CTC_INLINE Real peak_of(const Real* row, int classes) {
    using Vector = VectorOf<Real>;
    constexpr int width = LANES<Vector>;
    const int whole = classes / width * width;
    Vector peak = load_first(row + whole, classes - whole);
    for (int c = 0; c < whole; c += width) peak = larger(peak, load(row + c));
    return lane_of<Real>(largest_of_lanes(peak), 0);
}

// Fetches the row `ahead` meanwhile.
template <class Real, class Score>
CTC_INLINE Real sum_of_exps(const Real* row, int classes, Real peak, const Score* ahead) {
    using Vector = VectorOf<Real>;
    constexpr int width = LANES<Vector>;
    const int whole = classes / width * width;
    Vector sum = real_exp(load_first(row + whole, classes - whole) - peak);
    Vector block{};
    for (int c = 0; c < whole;) {
        for (int i = 0; i < SUM_BLOCK && c < whole; ++i, c += width) {
            prefetch(ahead + c);
            block += real_exp(load(row + c) - peak);
        }
        // What rounding leaves out of the sum starts the next block.
        const Vector before = sum;
        sum += block;
        block -= sum - before;
    }
    prefetch(ahead + whole);
    prefetch(ahead + classes - 1);
    return lane_of<Real>(sum_of_lanes(sum), 0);
}

template <class Real>
CTC_INLINE void write_exps(const Real* row, int classes, Real peak, Real factor, Real* to) {
    constexpr int width = LANES<VectorOf<Real>>;
    const int whole = classes / width * width, rest = classes - whole;
    for (int c = 0; c < whole; c += width) store(to + c, real_exp(load(row + c) - peak) * factor);
    store_first(to + whole, rest, real_exp(load_first(row + whole, rest) - peak) * factor);
}

template <class Score>
struct Kernel {
    using Real = RealOf<Score>;
    using Record = Records<Real>;
    static constexpr bool WIDENS = sizeof(Score) < sizeof(Real);

    // Room for one row of widened scores.
    static size_t backward_bytes(const Job& job) { return WIDENS ? job.classes * sizeof(Real) : 0; }

    static size_t forward_bytes(const Job& job, Sample sample) {
        return larger(backward_bytes(job), Sweeps<Real>::scratch_bytes(sample, job.for_gradient));
    }

    static const Real* read_row(const Job& job, int t, int n, Real* buffer) {
        const Score* row = scores_of<Score>(job, t, n);
        if constexpr (WIDENS) {
            for (int c = 0, classes = job.classes; c < classes; ++c) buffer[c] = widen(row[c]);
            return buffer;
        } else {
            return row;
        }
    }

    // Fills the records, and returns the log of the product of the softmax's denominators.
    static double record_scores(const Job& job, int n, Record records, Real* buffer) {
        const Sample sample = sample_of(job, n);
        const int* labels = labels_of(job, sample);
        double logs = 0, product = 1;
        for (int t = 0; t < sample.frames; ++t) {
            const Real* row = read_row(job, t, n, buffer);
            const Real peak = peak_of(row, job.classes);
            const int later = t + FRAMES_AHEAD < sample.frames ? t + FRAMES_AHEAD : t;
            const Real sum = sum_of_exps(row, job.classes, peak, scores_of<Score>(job, later, n));
            Real* record = records[t];
            record[Record::PEAK] = peak;
            record[Record::INVERSE_SUM] = 1 / sum;
            record[Record::BLANK] = row[job.blank] - peak;
            for (int i = 0; i < sample.length; ++i) {
                record[Record::LABELS + i] = row[labels[i]] - peak;
            }
            product *= sum;
            if (product > 1e280) {
                logs += log(product);
                product = 1;
            }
        }
        return logs + log(product);
    }

    static void forward(const Job& job, int n, void* scratch) {
        const Sample sample = sample_of(job, n);
        const Record records(job, sample, n);
        const double log_denominators = record_scores(job, n, records, static_cast<Real*>(scratch));
        const Sweeps<Real> sweeps(sample, labels_of(job, sample), records, scratch);
        const Wide<Real> total = sweeps.forward(job.for_gradient);
        static_cast<Real*>(job.costs)[n] = cost_of(job, sample, total, log_denominators);
        if (!job.for_gradient) return;

        const Real nan_or_zero = Real(0 * log_denominators);
        if (nan_or_zero == 0 && !is_zero(total)) return sweeps.backward(total);
        // A NaN score makes the sample's gradient NaN. Without a path, it is zero.
        for (int t = 0; t < sample.frames; ++t) {
            for (int i = Record::INVERSE_SUM; i < records.width; ++i) records[t][i] = nan_or_zero;
        }
    }

    // The gradient is the softmax less the occupancy of each class.
    static void backward(const Job& job, int first_frame, int end_frame, void* scratch) {
        const int classes = job.classes;
        Real* buffer = static_cast<Real*>(scratch);
        for (int n = 0; n < job.samples; ++n) {
            const Sample sample = sample_of(job, n);
            const int* labels = labels_of(job, sample);
            const Record records(job, sample, n);
            const Real scale = scale_of<Real>(job, sample, n);
            for (int t = first_frame; t < end_frame; ++t) {
                Score* gradient = gradient_of<Score>(job, t, n);
                if (t >= sample.frames) {
                    memset(gradient, 0, classes * sizeof(Score));
                    continue;
                }
                const Real* record = records[t];
                Real* row = WIDENS ? buffer : reinterpret_cast<Real*>(gradient);
                write_exps(read_row(job, t, n, buffer), classes, record[Record::PEAK],
                           record[Record::INVERSE_SUM] * scale, row);
                row[job.blank] -= record[Record::BLANK] * scale;
                for (int i = 0; i < sample.length; ++i) {
                    row[labels[i]] -= record[Record::LABELS + i] * scale;
                }
                if constexpr (WIDENS) {
                    for (int c = 0; c < classes; ++c) narrow(row[c], gradient[c]);
                }
            }
        }
    }

    static CpuKernel entries() { return {forward_bytes, backward_bytes, forward, backward}; }
};

}  // namespace

CpuKernel CTC_KERNEL(ScoreType type) {
    switch (type) {
        case ScoreType::float64: return Kernel<float64>::entries();
        case ScoreType::float16: return Kernel<float16>::entries();
        case ScoreType::bfloat16: return Kernel<bfloat16>::entries();
        default: return Kernel<float32>::entries();
    }
}

}  // namespace ctc
