// The widest registers of the level being compiled, and the few operations that compilers do not find alone.
#pragma once

#include <cstdint>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace carshape {
namespace {

#if defined(__AVX512F__)
inline constexpr int kWords = 16, kRegisters = 32;
#elif defined(__AVX2__)
inline constexpr int kWords = 8, kRegisters = 16;
#elif defined(__aarch64__)
inline constexpr int kWords = 4, kRegisters = 32;
#else
inline constexpr int kWords = 4, kRegisters = 16;
#endif

using Floats = float __attribute__((vector_size(4 * kWords)));
using Integers = std::int32_t __attribute__((vector_size(4 * kWords)));
using Shorts = std::int16_t __attribute__((vector_size(2 * kWords)));

template <class Vector>
inline Vector load(const void* source) {
  Vector value;
  __builtin_memcpy(&value, source, sizeof value);
  return value;
}

template <class Vector>
inline void store(void* target, Vector value) {
  __builtin_memcpy(target, &value, sizeof value);
}

template <class Value>
inline Value lesser(Value a, Value b) {
  return a < b ? a : b;
}

template <class Value>
inline Value greater(Value a, Value b) {
  return a > b ? a : b;
}

/// Each word of `sum` gains the dot product of the two 16-bit halves of the matching words.
inline Integers multiply_add(Integers sum, Integers a, Integers b) {
#if defined(__AVX512VNNI__)
  // As an intrinsic, GCC copies the accumulator through another register at every step.
  asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#elif defined(__AVX2__)
  return (Integers)_mm256_add_epi32((__m256i)sum, _mm256_madd_epi16((__m256i)a, (__m256i)b));
#elif defined(__SSE2__)
  return (Integers)_mm_add_epi32((__m128i)sum, _mm_madd_epi16((__m128i)a, (__m128i)b));
#elif defined(__aarch64__)
  const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
  return (Integers)vaddq_s32((int32x4_t)sum,
                             vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
#else
  return sum + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

/// Only training multiplies floats, so fusing here does not make the levels' fits differ.
inline Floats multiply_add(Floats sum, Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_fmadd_ps(a, b, sum);
#elif defined(__AVX2__)
  return _mm256_fmadd_ps(a, b, sum);
#elif defined(__aarch64__)
  return vfmaq_f32(sum, a, b);
#else
  return sum + a * b;
#endif
}

}  // namespace
}  // namespace carshape
