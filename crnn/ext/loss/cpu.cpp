// The CPU kernel. It is compiled once for each SIMD level, so it calls no inline function of the
// standard library (see CTC_INLINE).
//
// Forward reads the scores once and saves little. Backward writes the gradient once, already
// scaled, which matters most when the alphabet is large.

#include "loss/cpu.h"

#include "loss/cpu_rows.h"
#include "loss/cpu_sweeps.h"
#include "loss/scores.h"

namespace ctc {
namespace {

// What forward saves: a record for each frame of a sample. It has the softmax's peak and the
// inverse of its denominator, then the occupancy of the blank and of each label.
template <class Real>
struct Records {
    static constexpr int PEAK = 0, INVERSE_SUM = 1, BLANK = 2, LABELS = 3;

    Records(const Job& job, Sample sample, int n)
        : width(sample.length + LABELS),
          start(static_cast<Real*>(after_table(job)) +
                size_t(job.frames) * (sample.first_label + size_t(LABELS) * n)) {}

    Real* operator[](int t) const { return start + size_t(t) * width; }

    int width;
    Real* start;
};

template <class Score>
struct Kernel {
    using Real = RealOf<Score>;
    using Record = Records<Real>;
    static constexpr bool WIDENS = sizeof(Score) < sizeof(Real);
    static constexpr int LONGEST_STRETCH = 32;

    // Forward takes each step of the softmax on a stretch of rows that fits the nearest cache. One
    // row's steps wait for each other, whereas those of several overlap.
    static int stretch_of(const Job& job) {
        return larger(1, smaller(2048 / job.classes, LONGEST_STRETCH));
    }

    static size_t widened_bytes(const Job& job) {
        return WIDENS ? stretch_of(job) * sizeof(Real) * job.classes : 0;
    }

    static size_t forward_bytes(const Job& job, Sample sample) {
        return Sweeps<Real>::scratch_bytes(sample, job.for_gradient) + widened_bytes(job);
    }

    static const Real* read_row(const Job& job, int t, int n, Real* widened) {
        const Score* row = scores_of<Score>(job, t, n);
        if constexpr (WIDENS) {
            for (int c = 0, classes = job.classes; c < classes; ++c) widened[c] = widen(row[c]);
            return widened;
        } else {
            return row;
        }
    }

    // Records the softmax and hands the label's scores to the sweeps. Returns the log of the
    // product of the denominators.
    static double read_scores(const Job& job, int n, const Sweeps<Real>& sweeps, Real* widened) {
        const Sample sample = sample_of(job, n);
        const int* labels = labels_of(job, sample);
        const Record records(job, sample, n);
        const int classes = job.classes, stretch = stretch_of(job);
        double logs = 0;
        for (int first = 0; first < sample.frames; first += stretch) {
            const int count = smaller(stretch, sample.frames - first);
            const Real* rows[LONGEST_STRETCH];
            Real peaks[LONGEST_STRETCH], sums[LONGEST_STRETCH];
            for (int k = 0; k < count; ++k) {
                rows[k] = read_row(job, first + k, n, widened + (WIDENS ? k * classes : 0));
            }
            for (int k = 0; k < count; ++k) peaks[k] = peak_of(rows[k], classes);
            for (int k = 0; k < count; ++k) {
                const int later = smaller(first + stretch + k, sample.frames - 1);
                sums[k] = sum_of_exps(rows[k], classes, peaks[k], scores_of<Score>(job, later, n));
            }
            double product = 1;
            for (int k = 0; k < count; ++k) {
                const Real *row = rows[k], peak = peaks[k];
                Real* scores = sweeps.scores(first + k);
                scores[0] = row[job.blank] - peak;
                for (int i = 0; i < sample.length; ++i) scores[1 + i] = row[labels[i]] - peak;
                records[first + k][Record::PEAK] = peak;
                records[first + k][Record::INVERSE_SUM] = 1 / sums[k];
                product *= sums[k];
            }
            logs += log(product);
        }
        return logs;
    }

    static void forward(const Job& job, int n, void* scratch) {
        const Sample sample = sample_of(job, n);
        const Sweeps<Real> sweeps(sample, labels_of(job, sample), job.for_gradient, scratch);
        void* widened =
            static_cast<char*>(scratch) + Sweeps<Real>::scratch_bytes(sample, job.for_gradient);
        const double log_denominators = read_scores(job, n, sweeps, static_cast<Real*>(widened));
        const Wide<Real> total = sweeps.forward();
        static_cast<Real*>(job.costs)[n] = cost_of(job, sample, total, log_denominators);
        if (!job.for_gradient) return;

        const Record records(job, sample, n);
        const Real nan_or_zero = Real(0 * log_denominators);
        if (nan_or_zero == 0 && !is_zero(total)) {
            return sweeps.backward(total, records[0] + Record::BLANK, records.width);
        }
        // A NaN score makes the sample's gradient NaN. Without a path, it is zero.
        for (int t = 0; t < sample.frames; ++t) {
            for (int i = Record::INVERSE_SUM; i < records.width; ++i) records[t][i] = nan_or_zero;
        }
    }

    // The gradient is the softmax less the occupancy of each class.
    static void backward(const Job& job, Span samples, Span frames, void* scratch) {
        const int classes = job.classes;
        Real* widened = static_cast<Real*>(scratch);
        for (int n = samples.first; n < samples.end; ++n) {
            const Sample sample = sample_of(job, n);
            const int* labels = labels_of(job, sample);
            const Record records(job, sample, n);
            const Real scale = scale_of<Real>(job, sample, n);
            for (int t = frames.first; t < frames.end; ++t) {
                Score* gradient = gradient_of<Score>(job, t, n);
                if (t >= sample.frames) {
                    memset(gradient, 0, classes * sizeof(Score));
                    continue;
                }
                const Real* record = records[t];
                Real* row = WIDENS ? widened : reinterpret_cast<Real*>(gradient);
                write_exps(read_row(job, t, n, widened), classes, record[Record::PEAK],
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

    static CpuKernel entries() { return {forward_bytes, widened_bytes, forward, backward}; }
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
