// The forward and backward recursions of one sample, vectorised over its labels.
//
// Lane p holds label p, counted from 1. Lane 0 and the lanes after the last label hold a label of
// probability zero. Going forward, a lane's blank stands before its label; going back, after it.
#pragma once

#include <stddef.h>

#include "loss/lanes.h"
#include "loss/lattice.h"

namespace ctc {
namespace {

// What forward saves: a record of `length + 3` reals for each frame of a sample.
template <class Real>
struct Records {
    // A record starts with the softmax's peak and the inverse of its denominator. Then come the
    // blank and each label: first their scores less the peak, and in the end their occupancies.
    static constexpr int PEAK = 0, INVERSE_SUM = 1, BLANK = 2, LABELS = 3;

    Records(const Job& job, Sample sample, int n)
        : width(sample.length + LABELS),
          start(static_cast<Real*>(after_table(job)) +
                size_t(job.frames) * (sample.first_label + size_t(LABELS) * n)) {}

    Real* operator[](int t) const { return start + size_t(t) * width; }

    int width;
    Real* start;
};

template <class Real>
class Sweeps {
    using Vector = VectorOf<Real>;
    using Int = IntOf<Real>;
    using Record = Records<Real>;
    static constexpr int WIDTH = LANES<Vector>;

    // The labels that one vector holds.
    struct Span {
        Pair<Vector> state;
        Vector ceiling;  // on scores: -inf where there is no label
        Vector occupancy;
        IntOf<Vector> skips_forward, skips_back;
    };

    static int span_count(Sample sample) { return (sample.length + 1) / WIDTH + 1; }

public:
    static size_t scratch_bytes(Sample sample, bool for_gradient) {
        const size_t kept_frames = for_gradient ? sample.frames : 0;
        return span_count(sample) * (sizeof(Span) + kept_frames * sizeof(Pair<Vector>));
    }

    Sweeps(Sample sample, const int* labels, Record records, void* scratch)
        : sample(sample),
          records(records),
          count(span_count(sample)),
          spans(static_cast<Span*>(scratch)),
          alphas(reinterpret_cast<Pair<Vector>*>(spans + count)) {
        for (int v = 0; v < count; ++v) {
            spans[v].ceiling = -infinity<Vector>();
            spans[v].skips_forward = spans[v].skips_back = IntOf<Vector>{};
        }
        for (int p = 1; p <= sample.length; ++p) {
            set_lane(spans[p / WIDTH].ceiling, p % WIDTH, Real(0));
            if (p == sample.length || labels[p - 1] == labels[p]) continue;
            set_lane(spans[p / WIDTH].skips_back, p % WIDTH, Int(1));
            set_lane(spans[(p + 1) / WIDTH].skips_forward, (p + 1) % WIDTH, Int(1));
        }
    }

    // Returns the sum over all paths.
    Wide<Real> forward(bool for_gradient) const {
        start_at(1);
        for (int t = 0; t < sample.frames; ++t) {
            const Real* scores = records[t] + Record::BLANK;
            const Wide<Vector> blank = emission(broadcast<Vector>(scores[0]));
            Wide<Vector> before = zero<Vector>();
            for (int v = 0; v < count; ++v) {
                const Pair<Vector> state = spans[v].state;
                const Wide<Vector> neighbour = window<WIDTH - 1>(before, state.label);
                const Pair<Vector> arrived = arrive(state, neighbour, spans[v].skips_forward != 0);
                const Pair<Vector> next = emit(arrived, blank, label_emissions(scores, v));
                spans[v].state = next;
                if (for_gradient) alphas[size_t(t) * count + v] = next;
                before = state.label;
            }
        }
        const int last = sample.length;
        return in_lane(spans[last / WIDTH].state.label, last % WIDTH) +
               in_lane(spans[(last + 1) / WIDTH].state.blank, (last + 1) % WIDTH);
    }

    // Replaces the scores in the records with occupancies.
    void backward(Wide<Real> total) const {
        const auto exponent = broadcast<IntOf<Vector>>(total.exponent);
        start_at(sample.length);
        for (int t = sample.frames - 1; t >= 0; --t) {
            Real* scores = records[t] + Record::BLANK;
            const Wide<Vector> blank = emission(broadcast<Vector>(scores[0]));
            Wide<Vector> after = zero<Vector>(), alpha_after = zero<Vector>();
            Vector in_blanks{}, in_labels{};
            for (int v = count - 1; v >= 0; --v) {
                const Pair<Vector> state = spans[v].state, alpha = alphas[size_t(t) * count + v];
                const Wide<Vector> neighbour = window<1>(state.label, after);
                const Pair<Vector> arrived = arrive(state, neighbour, spans[v].skips_back != 0);
                spans[v].state = emit(arrived, blank, label_emissions(scores, v));
                in_labels += spans[v].occupancy = occupancy(alpha.label, arrived.label, exponent);
                in_blanks += occupancy(window<1>(alpha.blank, alpha_after), arrived.blank, exponent);
                after = state.label;
                alpha_after = alpha.blank;
            }
            in_blanks = sum_of_lanes(in_blanks);
            const Vector inverse_sum = Real(1) / (in_blanks + sum_of_lanes(in_labels));
            for (int v = 0; v < count; ++v) {
                store_first(scores + v * WIDTH, recorded_from(v), spans[v].occupancy * inverse_sum);
            }
            scores[0] = lane_of<Real>(in_blanks * inverse_sum, 0);
        }
    }

private:
    // Before the first frame, every path is in the outermost blank.
    void start_at(int p) const {
        for (int v = 0; v < count; ++v) spans[v].state = {zero<Vector>(), zero<Vector>()};
        set_lane(spans[p / WIDTH].state.blank.exponent, p % WIDTH, Int(0));
    }

    int recorded_from(int v) const { return sample.length + 1 - v * WIDTH; }

    Wide<Vector> label_emissions(const Real* scores, int v) const {
        return emission(load_first(scores + v * WIDTH, recorded_from(v)) + spans[v].ceiling);
    }

    static Wide<Real> in_lane(const Wide<Vector>& wide, int lane) {
        return {lane_of<Real>(wide.mantissa, lane), lane_of<Int>(wide.exponent, lane)};
    }

    const Sample sample;
    const Record records;
    const int count;
    Span* const spans;
    Pair<Vector>* const alphas;
};

}  // namespace
}  // namespace ctc
