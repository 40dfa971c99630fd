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

template <class Real>
class Sweeps {
    using Vector = VectorOf<Real>;
    using Int = IntOf<Real>;
    static constexpr int WIDTH = LANES<Vector>;

    // The labels that one vector holds.
    struct Span {
        Pair<Vector> state;
        Vector occupancy;
        IntOf<Vector> has_label, skips_forward, skips_back;
    };

    static int span_count(Sample sample) { return (sample.length + 1) / WIDTH + 1; }

    static size_t alpha_count(Sample sample, bool for_gradient) {
        return for_gradient ? size_t(sample.frames) * span_count(sample) : 0;
    }

    // The rows of emissions are not padded, so the last is read up to a vector past its end.
    static size_t emission_count(Sample sample) {
        return (size_t(sample.frames) * (sample.length + 1) / WIDTH + 2) * WIDTH;
    }

public:
    static size_t scratch_bytes(Sample sample, bool for_gradient) {
        return span_count(sample) * sizeof(Span) +
               alpha_count(sample, for_gradient) * sizeof(Pair<Vector>) +
               emission_count(sample) * sizeof(Wide<Real>);
    }

    Sweeps(Sample sample, const int* labels, bool for_gradient, void* scratch)
        : sample(sample),
          for_gradient(for_gradient),
          count(span_count(sample)),
          spans(static_cast<Span*>(scratch)),
          alphas(reinterpret_cast<Pair<Vector>*>(spans + count)),
          mantissas(reinterpret_cast<Real*>(alphas + alpha_count(sample, for_gradient))),
          exponents(reinterpret_cast<Int*>(mantissas + emission_count(sample))) {
        memset(spans, 0, count * sizeof(Span));
        for (int p = 1; p <= sample.length; ++p) {
            set_lane(spans[p / WIDTH].has_label, p % WIDTH, Int(1));
            if (p == sample.length || labels[p - 1] == labels[p]) continue;
            set_lane(spans[p / WIDTH].skips_back, p % WIDTH, Int(1));
            set_lane(spans[(p + 1) / WIDTH].skips_forward, (p + 1) % WIDTH, Int(1));
        }
    }

    // Where the caller puts a frame's scores less its peak: the blank's, then each label's.
    Real* scores(int t) const { return mantissas + row_of(t); }

    // Returns the sum over all paths.
    Wide<Real> forward() const {
        turn_scores_into_emissions();
        start_at(1);
        for (int t = 0; t < sample.frames; ++t) {
            const Wide<Vector> blank = blank_emission(t);
            Wide<Vector> before = zero<Vector>();
            for (int v = 0; v < count; ++v) {
                const Pair<Vector> state = spans[v].state;
                const Wide<Vector> neighbour = window<WIDTH - 1>(before, state.label);
                const Pair<Vector> arrived = arrive(state, neighbour, spans[v].skips_forward != 0);
                const Pair<Vector> next = emit(arrived, blank, label_emissions(t, v));
                spans[v].state = next;
                if (for_gradient) alphas[size_t(t) * count + v] = next;
                before = state.label;
            }
        }
        const int last = sample.length;
        return in_lane(spans[last / WIDTH].state.label, last % WIDTH) +
               in_lane(spans[(last + 1) / WIDTH].state.blank, (last + 1) % WIDTH);
    }

    // Writes a row for each frame: the occupancy of all blanks, then that of each label.
    void backward(Wide<Real> total, Real* rows, size_t stride) const {
        const auto exponent = broadcast<IntOf<Vector>>(total.exponent);
        start_at(sample.length);
        for (int t = sample.frames - 1; t >= 0; --t) {
            const Wide<Vector> blank = blank_emission(t);
            Wide<Vector> after = zero<Vector>(), alpha_after = zero<Vector>();
            Vector in_blanks{}, in_labels{};
            for (int v = count - 1; v >= 0; --v) {
                const Pair<Vector> state = spans[v].state, alpha = alphas[size_t(t) * count + v];
                const Wide<Vector> neighbour = window<1>(state.label, after);
                const Pair<Vector> arrived = arrive(state, neighbour, spans[v].skips_back != 0);
                spans[v].state = emit(arrived, blank, label_emissions(t, v));
                const Wide<Vector> alpha_blank = window<1>(alpha.blank, alpha_after);
                spans[v].occupancy = occupancy(alpha.label, arrived.label, exponent);
                in_labels += spans[v].occupancy;
                in_blanks += occupancy(alpha_blank, arrived.blank, exponent);
                after = state.label;
                alpha_after = alpha.blank;
            }
            write_occupancies(sum_of_lanes(in_blanks), sum_of_lanes(in_labels), rows + t * stride);
        }
    }

private:
    size_t row_of(int t) const { return size_t(t) * (sample.length + 1); }

    void turn_scores_into_emissions() const {
        const size_t used = row_of(sample.frames), all = emission_count(sample);
        memset(mantissas + used, 0, (all - used) * sizeof(Real));
        for (size_t i = 0; i < all; i += WIDTH) {
            const Wide<Vector> emitted = emission(load<Vector>(mantissas + i));
            store(mantissas + i, emitted.mantissa);
            store(exponents + i, emitted.exponent);
        }
    }

    Wide<Vector> blank_emission(int t) const {
        return {broadcast<Vector>(mantissas[row_of(t)]),
                broadcast<IntOf<Vector>>(exponents[row_of(t)])};
    }

    Wide<Vector> label_emissions(int t, int v) const {
        const size_t first = row_of(t) + v * WIDTH;
        const auto exponent = load<IntOf<Vector>>(exponents + first);
        return {load<Vector>(mantissas + first),
                spans[v].has_label != 0 ? exponent : zero<Vector>().exponent};
    }

    // Before the first frame, every path is in the outermost blank.
    void start_at(int p) const {
        for (int v = 0; v < count; ++v) spans[v].state = {zero<Vector>(), zero<Vector>()};
        set_lane(spans[p / WIDTH].state.blank.exponent, p % WIDTH, Int(0));
    }

    void write_occupancies(Vector in_blanks, Vector in_labels, Real* row) const {
        const Vector inverse_sum = Real(1) / (in_blanks + in_labels);
        for (int v = 0, left = sample.length + 1; left > 0; ++v, left -= WIDTH) {
            store_first(row + v * WIDTH, left, spans[v].occupancy * inverse_sum);
        }
        row[0] = lane_of<Real>(in_blanks * inverse_sum, 0);
    }

    static Wide<Real> in_lane(const Wide<Vector>& wide, int lane) {
        return {lane_of<Real>(wide.mantissa, lane), lane_of<Int>(wide.exponent, lane)};
    }

    const Sample sample;
    const bool for_gradient;
    const int count;
    Span* const spans;
    Pair<Vector>* const alphas;
    Real* const mantissas;
    Int* const exponents;
};

}  // namespace
}  // namespace ctc
