// Probabilities as a mantissa and an integer exponent of their own. They have the range of
// logarithms and the relative precision of floats, and their sums need no log or exp.
//
// `Real` is float, double or a SIMD vector of either. NVRTC compiles this file, so it includes no
// system header there.
#pragma once

// Internal linkage, or the linker could hand baseline code a copy that was compiled for AVX-512.
#if defined(__CUDACC__)
#define CTC_INLINE static __device__ __forceinline__
#elif defined(__GNUC__) && defined(__OPTIMIZE__)
#define CTC_INLINE static inline __attribute__((always_inline))
#else
#define CTC_INLINE static inline
#endif

#if !defined(__CUDACC__)
#include <math.h>
#include <string.h>
#endif

namespace ctc {

constexpr double LN2 = 0.6931471805599453;
constexpr double LOG2_E = 1.4426950408889634;

template <class Real>
struct Format;

// ln2_high has few enough bits for its product with an exponent to be exact.
template <>
struct Format<float> {
    using Scalar = float;
    using Int = int;
    static constexpr Int fraction_bits = 23, bias = 127, taylor_terms = 7;
    static constexpr Scalar ln2_high = 0.693359375f, ln2_low = -2.12194440e-4f;
};

template <>
struct Format<double> {
    using Scalar = double;
    using Int = long long;
    static constexpr Int fraction_bits = 52, bias = 1023, taylor_terms = 13;
    static constexpr Scalar ln2_high = 0.6931471803691238, ln2_low = 1.9082149292705877e-10;
};

template <class Real>
using IntOf = typename Format<Real>::Int;
template <class Real>
using ScalarOf = typename Format<Real>::Scalar;

// mantissa * 2^exponent. The mantissa is always positive: zero is the lowest exponent.
template <class Real>
struct alignas(2 * sizeof(Real)) Wide {
    Real mantissa;
    IntOf<Real> exponent;
};

// Three such exponents add up without overflow.
constexpr int ZERO_EXPONENT = -(1 << 29);
// A score this far below the best of its frame is a mask: its probability is zero.
constexpr float MASKED = -1e6f;

template <class To, class From>
CTC_INLINE To bit_cast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <class Value, class Scalar>
CTC_INLINE Value broadcast(Scalar scalar) {
    return scalar - Value{};
}

// Gives `a` if either is NaN.
template <class Value>
CTC_INLINE Value larger(Value a, Value b) {
    return a < b ? b : a;
}

template <class Value>
CTC_INLINE Value smaller(Value a, Value b) {
    return b < a ? b : a;
}

template <class Real>
CTC_INLINE Real infinity() {
    return broadcast<Real>(ScalarOf<Real>(bit_cast<float>(0x7f800000)));
}

template <class Real>
CTC_INLINE Wide<Real> power_of_two(int exponent) {
    return {broadcast<Real>(ScalarOf<Real>(1)), broadcast<IntOf<Real>>(exponent)};
}

template <class Real>
CTC_INLINE Wide<Real> zero() {
    return power_of_two<Real>(ZERO_EXPONENT);
}

template <class Real>
CTC_INLINE Wide<Real> one() {
    return power_of_two<Real>(0);
}

// Sums of zeros creep up from the lowest exponent, by less than two bits a frame.
template <class Real>
CTC_INLINE bool is_zero(Wide<Real> value) {
    return value.exponent < ZERO_EXPONENT / 2;
}

template <class Mask, class Real>
CTC_INLINE Wide<Real> select(Mask mask, Wide<Real> yes, Wide<Real> no) {
    return {mask ? yes.mantissa : no.mantissa, mask ? yes.exponent : no.exponent};
}

// The mantissa that `value` has under a larger exponent. A shift by 64 already loses every bit.
template <class Real>
CTC_INLINE Real mantissa_under(Wide<Real> value, IntOf<Real> exponent) {
    using Int = IntOf<Real>;
    const Int shift = larger<Int>(value.exponent - exponent, broadcast<Int>(-64));
    return bit_cast<Real>(bit_cast<Int>(value.mantissa) + (shift << Format<Real>::fraction_bits));
}

// Leaves the mantissa unnormalised, as a product always follows.
template <class Real>
CTC_INLINE Wide<Real> operator+(Wide<Real> a, Wide<Real> b) {
    const IntOf<Real> exponent = larger(a.exponent, b.exponent);
    return {mantissa_under(a, exponent) + mantissa_under(b, exponent), exponent};
}

// Brings the mantissa back into [1, 2).
template <class Real>
CTC_INLINE Wide<Real> operator*(Wide<Real> a, Wide<Real> b) {
    using F = Format<Real>;
    using Int = IntOf<Real>;
    const Int bits = bit_cast<Int>(a.mantissa * b.mantissa);
    const Int fraction = bits & ((broadcast<Int>(1) << F::fraction_bits) - 1);
    const Int exponent = a.exponent + (b.exponent - F::bias) + (bits >> F::fraction_bits);
    return {bit_cast<Real>(fraction | (F::bias << F::fraction_bits)),
            larger(exponent, broadcast<Int>(ZERO_EXPONENT))};
}

// Tiny values become 0 well before they are subnormal, which would slow every later layer.
template <class Real>
CTC_INLINE Real to_real(Wide<Real> value) {
    using F = Format<Real>;
    const Real power = bit_cast<Real>((value.exponent + F::bias) << F::fraction_bits);
    return value.mantissa * (value.exponent < -F::bias * 3 / 4 ? Real{} : power);
}

// The Taylor series of exp(x) from its term `Power` on, divided by x^Power.
template <class Real, int Power = 0, long long Factorial = 1>
CTC_INLINE Real exp_series(Real x) {
    constexpr auto coefficient = ScalarOf<Real>(1.0 / Factorial);
    if constexpr (Power == Format<Real>::taylor_terms) {
        return broadcast<Real>(coefficient);
    } else {
        return exp_series<Real, Power + 1, Factorial * (Power + 1)>(x) * x + coefficient;
    }
}

// exp(x) for x <= 0, taken no lower than exp(MASKED). NaN gives a NaN mantissa.
template <class Real>
CTC_INLINE Wide<Real> wide_exp(Real x) {
    using F = Format<Real>;
    using Scalar = ScalarOf<Real>;
    // Adding this rounds to a whole number, and leaves that number in the lowest bits.
    const Real rounder = broadcast<Real>(Scalar(3LL << (F::fraction_bits - 1)));
    x = larger(x, broadcast<Real>(Scalar(MASKED)));
    const Real rounded = x * Scalar(LOG2_E) + rounder;
    const Real whole = rounded - rounder;
    return {exp_series<Real>(x - whole * F::ln2_high - whole * F::ln2_low),
            bit_cast<IntOf<Real>>(rounded) - bit_cast<IntOf<Real>>(rounder)};
}

template <class Real>
CTC_INLINE Real real_exp(Real x) {
    return to_real(wide_exp(x));
}

}  // namespace ctc
