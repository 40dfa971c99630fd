// The CTC recursion, shared by the CPU and CUDA kernels.
//
// The lattice's states are taken in pairs: a label and the blank that leads to it. The backward
// recursion is the forward one over reversed frames and labels, so one step serves both.
//
// An emission is exp(score - the frame's peak). The softmax's denominators are common to all
// paths, so they enter the cost alone.
#pragma once

#include "loss/job.h"
#include "loss/wide.h"

namespace ctc {

template <class Real>
struct alignas(4 * sizeof(Real)) Pair {
    Wide<Real> blank, label;
};

template <class Real>
CTC_INLINE Wide<Real> emission(Real score_less_peak) {
    const auto possible = score_less_peak > ScalarOf<Real>(MASKED);
    return select(possible, wide_exp(score_less_peak), zero<Real>());
}

// What flows into a pair from the frame before. `neighbour` is the label of the pair before it,
// whose paths may skip the blank unless the two labels are the same.
template <class Real, class Mask>
CTC_INLINE Pair<Real> arrive(Pair<Real> pair, Wide<Real> neighbour, Mask may_skip) {
    const Wide<Real> blank = pair.blank + neighbour;
    return {blank, pair.label + select(may_skip, blank, pair.blank)};
}

template <class Real>
CTC_INLINE Pair<Real> emit(Pair<Real> arrived, Wide<Real> blank, Wide<Real> label) {
    return {arrived.blank * blank, arrived.label * label};
}

// Proportional to the share of all paths that go through a state. Dividing by the frame's sum,
// rather than by the total, cancels the rounding errors that the frame's states have in common.
template <class Real>
CTC_INLINE Real occupancy(Wide<Real> alpha, Wide<Real> beta, IntOf<Real> total_exponent) {
    return to_real<Real>(
        {alpha.mantissa * beta.mantissa, alpha.exponent + beta.exponent - total_exponent});
}

// A sample's weight in the reduced loss.
CTC_INLINE double weight_of(const Job& job, Sample sample) {
    return job.mean ? 1.0 / (double(job.samples) * larger(sample.length, 1)) : 1.0;
}

// `total` is the sum over all paths. A NaN score arrives through `log_denominators`.
template <class Real>
CTC_INLINE Real cost_of(const Job& job, Sample sample, Wide<Real> total, double log_denominators) {
    if (log_denominators != log_denominators) return Real(log_denominators);
    if (is_zero(total)) return job.zero_infinity ? Real(0) : infinity<Real>();
    const double log_total = log(double(total.mantissa)) + LN2 * double(total.exponent);
    return Real(larger(log_denominators - log_total, 0.0) * weight_of(job, sample));
}

// The factor on a sample's gradient.
template <class Real>
CTC_INLINE Real scale_of(const Job& job, Sample sample, int n) {
    const Real upstream = static_cast<const Real*>(job.upstream)[n * job.upstream_stride];
    return upstream * Real(weight_of(job, sample));
}

}  // namespace ctc
