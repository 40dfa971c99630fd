// SIMD vectors of the width that this file is compiled for. GCC and Clang give them the operators
// of scalars, so wide.h and lattice.h apply as they are. Other compilers get one lane.
#pragma once

#include <utility>

#include "loss/wide.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace ctc {

#if defined(__GNUC__)

#if defined(__AVX512F__)
constexpr int VECTOR_BYTES = 64;
#elif defined(__AVX2__)
constexpr int VECTOR_BYTES = 32;
#else
constexpr int VECTOR_BYTES = 16;
#endif

using Floats = float __attribute__((vector_size(VECTOR_BYTES)));
using Doubles = double __attribute__((vector_size(VECTOR_BYTES)));

template <>
struct Format<Floats> : Format<float> {
    using Int = int __attribute__((vector_size(VECTOR_BYTES)));
};

template <>
struct Format<Doubles> : Format<double> {
    using Int = long long __attribute__((vector_size(VECTOR_BYTES)));
};

template <class Vector>
constexpr int LANES = sizeof(Vector) / sizeof(Vector{}[0]);

template <int First, class Vector, int... Lane>
CTC_INLINE Vector window(Vector low, Vector high, std::integer_sequence<int, Lane...>) {
#if defined(__clang__)
    return __builtin_shufflevector(low, high, (First + Lane)...);
#else
    return __builtin_shuffle(low, high, decltype(low < high){(First + Lane)...});
#endif
}

// The vector that starts at lane `First` of `low` and goes on into `high`.
template <int First, class Vector>
CTC_INLINE Vector window(Vector low, Vector high) {
    return window<First>(low, high, std::make_integer_sequence<int, LANES<Vector>>{});
}

CTC_INLINE void prefetch(const void* address) { __builtin_prefetch(address); }

#else

using Floats = float;
using Doubles = double;

template <class Vector>
constexpr int LANES = 1;

template <int First, class Vector>
CTC_INLINE Vector window(Vector low, Vector high) {
    return First ? high : low;
}

CTC_INLINE void prefetch(const void*) {}

#endif

template <class Real>
using VectorOf = std::conditional_t<sizeof(Real) == sizeof(float), Floats, Doubles>;

template <int First, class Vector>
CTC_INLINE Wide<Vector> window(Wide<Vector> low, Wide<Vector> high) {
    return {window<First>(low.mantissa, high.mantissa), window<First>(low.exponent, high.exponent)};
}

template <class Scalar, class Vector>
CTC_INLINE Scalar lane_of(const Vector& vector, int lane) {
    Scalar scalar;
    memcpy(&scalar, reinterpret_cast<const char*>(&vector) + lane * sizeof scalar, sizeof scalar);
    return scalar;
}

template <class Vector, class Scalar>
CTC_INLINE void set_lane(Vector& vector, int lane, Scalar scalar) {
    memcpy(reinterpret_cast<char*>(&vector) + lane * sizeof scalar, &scalar, sizeof scalar);
}

// Combines all lanes, and leaves the result in each.
template <class Vector, int Step = LANES<Vector> / 2, class Combine>
CTC_INLINE Vector across_lanes(Vector vector, Combine combine) {
    if constexpr (Step == 0) {
        return vector;
    } else {
        const Vector rotated = window<Step>(vector, vector);
        return across_lanes<Vector, Step / 2>(combine(vector, rotated), combine);
    }
}

template <class Vector>
CTC_INLINE Vector sum_of_lanes(Vector vector) {
    return across_lanes(vector, [](Vector a, Vector b) { return a + b; });
}

template <class Vector>
CTC_INLINE Vector largest_of_lanes(Vector vector) {
    return across_lanes(vector, [](Vector a, Vector b) { return larger(a, b); });
}

template <class Vector, class Scalar>
CTC_INLINE Vector load(const Scalar* from) {
    Vector vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

template <class Vector, class Scalar>
CTC_INLINE void store(Scalar* to, Vector vector) {
    memcpy(to, &vector, sizeof vector);
}

// Loads fewer scores than a vector holds. The other lanes are -inf, which adds nothing.
template <class Real>
CTC_INLINE VectorOf<Real> load_first(const Real* from, int count) {
    auto vector = -infinity<VectorOf<Real>>();
    for (int lane = 0; lane < count; ++lane) set_lane(vector, lane, from[lane]);
    return vector;
}

template <class Real>
CTC_INLINE void store_first(Real* to, int count, VectorOf<Real> vector) {
    if (count >= LANES<VectorOf<Real>>) return store(to, vector);
    for (int lane = 0; lane < count; ++lane) to[lane] = lane_of<Real>(vector, lane);
}

// Rows are short, so their ends are worth the processor's masked moves.
#if defined(__AVX512F__)

CTC_INLINE __mmask16 first_lanes(int count) { return count < 16 ? (1 << count) - 1 : 0xffff; }

CTC_INLINE Floats load_first(const float* from, int count) {
    return _mm512_mask_loadu_ps(-infinity<Floats>(), first_lanes(count), from);
}

CTC_INLINE void store_first(float* to, int count, Floats vector) {
    _mm512_mask_storeu_ps(to, first_lanes(count), vector);
}

#elif defined(__AVX2__) && defined(__GNUC__)

CTC_INLINE Floats load_first(const float* from, int count) {
    const auto wanted = IntOf<Floats>{0, 1, 2, 3, 4, 5, 6, 7} < count;
    return wanted ? Floats(_mm256_maskload_ps(from, __m256i(wanted))) : -infinity<Floats>();
}

#endif

}  // namespace ctc
