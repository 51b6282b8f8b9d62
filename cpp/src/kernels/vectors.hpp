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
using Halves = std::uint16_t __attribute__((vector_size(4 * kWords)));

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

/// Rounded up.
inline Halves mean(Halves a, Halves b) {
#if defined(__AVX512F__)
  return (Halves)_mm512_avg_epu16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
  return (Halves)_mm256_avg_epu16((__m256i)a, (__m256i)b);
#elif defined(__SSE2__)
  return (Halves)_mm_avg_epu16((__m128i)a, (__m128i)b);
#elif defined(__aarch64__)
  return vrhaddq_u16(a, b);
#else
  return (a | b) - ((a ^ b) >> 1);
#endif
}

/// Each word of `sum` gains the dot product of the two 16-bit halves of the matching words.
inline Integers add_short_products(Integers sum, Integers a, Integers b) {
#if defined(__AVX512VNNI__)
  // As an intrinsic, GCC copies the accumulator through another register at every step.
  asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#elif defined(__AVXVNNI__)
  asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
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

/// Likewise for their four bytes. Those of `a` are at most 127, so that no pair of products saturates 16 bits.
inline Integers add_byte_products(Integers sum, Integers a, Integers b) {
#if defined(__AVX512VNNI__)
  asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#elif defined(__AVXVNNI__)
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
  return sum;
#elif defined(__AVX2__)
  return add_short_products(sum, (Integers)_mm256_maddubs_epi16((__m256i)a, (__m256i)b), Integers{} + 0x10001);
#elif defined(__ARM_FEATURE_DOTPROD)
  return (Integers)vdotq_s32((int32x4_t)sum, (int8x16_t)a, (int8x16_t)b);
#elif defined(__aarch64__)
  const int8x16_t x = (int8x16_t)a, y = (int8x16_t)b;
  return (Integers)vpadalq_s16((int32x4_t)sum,
                               vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)), vmull_high_s8(x, y)));
#else
  using Signed = std::int16_t __attribute__((vector_size(4 * kWords)));
  const auto even = (Integers)((Signed)((Halves)b << 8) >> 8), odd = (Integers)((Signed)b >> 8);
  return add_short_products(add_short_products(sum, a & 0xff00ff, even), (Integers)((Halves)a >> 8), odd);
#endif
}

/// kWords narrow integers, one in each word.
template <class Narrow>
inline Integers widen(const Narrow* values) {
  [[maybe_unused]] constexpr bool kSigned = Narrow(-1) < 0;
#if defined(__AVX512F__)
  if constexpr (sizeof(Narrow) == 1) {
    const auto bytes = load<__m128i>(values);
    return (Integers)(kSigned ? _mm512_maskz_cvtepi8_epi32(0xffff, bytes) : _mm512_maskz_cvtepu8_epi32(0xffff, bytes));
  } else {
    const auto halves = load<__m256i>(values);
    return (Integers)(kSigned ? _mm512_maskz_cvtepi16_epi32(0xffff, halves)
                              : _mm512_maskz_cvtepu16_epi32(0xffff, halves));
  }
#elif defined(__AVX2__)
  if constexpr (sizeof(Narrow) == 1) {
    const __m128i bytes = _mm_cvtsi64_si128(load<std::int64_t>(values));
    return (Integers)(kSigned ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
  } else {
    const auto halves = load<__m128i>(values);
    return (Integers)(kSigned ? _mm256_cvtepi16_epi32(halves) : _mm256_cvtepu16_epi32(halves));
  }
#elif defined(__SSE2__)
  __m128i halves =
      sizeof(Narrow) == 1 ? _mm_cvtsi32_si128(load<std::int32_t>(values)) : _mm_loadl_epi64((const __m128i*)values);
  if (sizeof(Narrow) == 1) halves = _mm_unpacklo_epi8(halves, halves);
  const __m128i words = _mm_unpacklo_epi16(halves, halves);
  return (Integers)(kSigned ? _mm_srai_epi32(words, 32 - 8 * sizeof(Narrow))
                            : _mm_srli_epi32(words, 32 - 8 * sizeof(Narrow)));
#else
  return Integers{values[0], values[1], values[2], values[3]};
#endif
}

/// The reverse, for values that fit.
template <class Narrow>
inline void narrow(Narrow* out, Integers words) {
#if defined(__AVX512F__)
  if constexpr (sizeof(Narrow) == 1) return store(out, _mm512_maskz_cvtepi32_epi8(0xffff, (__m512i)words));
  store(out, _mm512_maskz_cvtepi32_epi16(0xffff, (__m512i)words));
#elif defined(__SSE2__)
  const auto* parts = reinterpret_cast<const __m128i*>(&words);
  __m128i packed = _mm_packs_epi32(parts[0], parts[kWords / 4 - 1]);
  if (sizeof(Narrow) == 1) packed = Narrow(-1) < 0 ? _mm_packs_epi16(packed, packed) : _mm_packus_epi16(packed, packed);
  __builtin_memcpy(out, &packed, kWords * sizeof(Narrow));
#else
  for (int i = 0; i < kWords; ++i) out[i] = static_cast<Narrow>(words[i]);
#endif
}

inline Floats to_floats(Integers values) { return __builtin_convertvector(values, Floats); }
inline Integers truncate(Floats values) { return __builtin_convertvector(values, Integers); }

inline Floats root(Floats values) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xffff, values);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(values);
#elif defined(__SSE2__)
  return _mm_sqrt_ps(values);
#else
  for (int i = 0; i < kWords; ++i) values[i] = __builtin_sqrtf(values[i]);
  return values;
#endif
}

/// 0, 1, 2, ...
inline Floats ramp() {
  static constexpr float kRamp[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<Floats>(kRamp);
}

/// Sums 16 values in an order that does not depend on the register width, so that all levels round alike.
inline float total(const Floats* parts) {
  using Four = float __attribute__((vector_size(16)));
  Four quarters[4];
  __builtin_memcpy(quarters, parts, sizeof quarters);
  const Four sum = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
  return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/// To the nearest whole number, for values under 2^22.
inline Integers rounded(Floats values) { return (Integers)(values + 0x1.8p23F) - 0x4b400000; }

/// Rounds some registers into neighbouring narrow integers, from `low` to the largest that fits.
template <class Narrow, int Vectors>
inline void round_into(Narrow* out, const Floats (&values)[Vectors], int low) {
  const Floats high = Floats{} + (sizeof(Narrow) == 1 ? 127.0F : 32767.0F);
#if defined(__AVX2__) && !defined(__AVX512F__)
  static_assert(Vectors == 2);
  const auto whole = [&](int v) { return _mm256_cvtps_epi32(_mm256_min_ps(values[v], high)); };
  const __m256i shorts = _mm256_max_epi16(_mm256_permute4x64_epi64(_mm256_packs_epi32(whole(0), whole(1)), 0xd8),
                                          _mm256_set1_epi16(static_cast<std::int16_t>(low)));
  if constexpr (sizeof(Narrow) == 2) return store(out, shorts);
  store(out, _mm_packs_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1)));
#else
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v)
    narrow(out + v * kWords, rounded(lesser(greater(values[v], Floats{} + static_cast<float>(low)), high)));
#endif
}

/// Some levels fuse the two steps. Fits use it only where the product is exact, so that theirs do not differ.
inline Floats add_product(Floats sum, Floats a, Floats b) {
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
