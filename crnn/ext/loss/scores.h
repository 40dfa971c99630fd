// The four types of score. The 16-bit ones are widened to float for arithmetic, and the gradient
// is rounded to the nearest, ties to even. NVRTC has no header that would do this.
#pragma once

#include "loss/wide.h"

namespace ctc {

using float32 = float;
using float64 = double;
enum class float16 : unsigned short {};
enum class bfloat16 : unsigned short {};

CTC_INLINE float widen(float score) { return score; }
CTC_INLINE double widen(double score) { return score; }
CTC_INLINE void narrow(float value, float& score) { score = value; }
CTC_INLINE void narrow(double value, double& score) { score = value; }

CTC_INLINE float widen(bfloat16 score) { return bit_cast<float>(unsigned(score) << 16); }

CTC_INLINE void narrow(float value, bfloat16& score) {
    const unsigned bits = bit_cast<unsigned>(value);
    const unsigned rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    score = bfloat16(value == value ? rounded : 0x7fc0);
}

#if defined(__CUDACC__)

CTC_INLINE float widen(float16 score) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<unsigned short>(score)));
    return value;
}

CTC_INLINE void narrow(float value, float16& score) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    score = float16(bits);
}

#else

CTC_INLINE float widen(float16 score) {
    const unsigned sign = (unsigned(score) & 0x8000) << 16;
    const unsigned magnitude = (unsigned(score) & 0x7fff) << 13;
    // The product changes the exponent's bias, and is right for subnormals too.
    const unsigned finite = bit_cast<unsigned>(bit_cast<float>(magnitude) * 0x1p112f);
    return bit_cast<float>(sign | finite | (magnitude >= 0x0f800000 ? 0x7f800000 : 0));
}

CTC_INLINE void narrow(float value, float16& score) {
    const unsigned bits = bit_cast<unsigned>(value), magnitude = bits & 0x7fffffff;
    // Next to 0.5, a float's last bit is worth 2^-24, as a subnormal half's is.
    const unsigned subnormal = bit_cast<unsigned>(bit_cast<float>(magnitude) + 0.5f) - 0x3f000000;
    const unsigned normal = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const unsigned finite = magnitude < (113u << 23) ? subnormal : normal;
    const unsigned beyond = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
    score = float16((bits >> 16 & 0x8000) | (magnitude < (143u << 23) ? finite : beyond));
}

#endif

template <class Score>
using RealOf = decltype(widen(Score{}));

}  // namespace ctc
