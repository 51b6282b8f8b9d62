#include <cstdlib>
#include <string_view>

#include "base/support.hpp"
#include "carshape/image.hpp"
#include "kernels/kernels.hpp"

#if defined(CARSHAPE_X86_LEVELS)
#include <cpuid.h>
#elif defined(CARSHAPE_ARM_LEVELS)
#include <sys/auxv.h>
#endif

namespace carshape {

extern const Kernels baseline_kernels, dotprod_kernels, avx2_kernels, avxvnni_kernels, avx512_kernels;

namespace {

/// The levels that this CPU runs, best first.
std::vector<const Kernels*> supported() {
  std::vector<const Kernels*> levels;
#if defined(CARSHAPE_X86_LEVELS)
  // By cpuid itself: __builtin_cpu_supports needs a library that Clang does not link for Windows.
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  const auto leaf = [](unsigned number, unsigned part) {
    struct {
      unsigned a = 0, b = 0, c = 0, d = 0;
    } out;
    __get_cpuid_count(number, part, &out.a, &out.b, &out.c, &out.d);
    return out;
  };
  constexpr unsigned kYmmState = 0x06, kZmmState = 0xe6, kAvxVnni = 1 << 4;
  if (has(leaf(1, 0).c, bit_OSXSAVE | bit_FMA) && has(leaf(7, 0).b, bit_AVX2)) {
    unsigned saved = 0, high = 0;  // the registers that the system keeps across a switch of threads
    asm volatile("xgetbv" : "=a"(saved), "=d"(high) : "c"(0));
    if (has(saved, kZmmState) && has(leaf(7, 0).b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL) &&
        has(leaf(7, 0).c, bit_AVX512VNNI))
      levels.push_back(&avx512_kernels);
    if (has(saved, kYmmState) && has(leaf(7, 1).a, kAvxVnni)) levels.push_back(&avxvnni_kernels);
    if (has(saved, kYmmState)) levels.push_back(&avx2_kernels);
  }
#elif defined(CARSHAPE_ARM_LEVELS)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) levels.push_back(&dotprod_kernels);
#endif
  levels.push_back(&baseline_kernels);
  return levels;
}

const Kernels& choose() {
  const std::vector<std::string_view> names{"baseline", "dotprod", "avx2", "avxvnni", "avx512"};
  const char* setting = std::getenv("CARSHAPE_CPU");
  const auto rank = [&](std::string_view name) { return std::ranges::find(names, name); };
  const auto ceiling = rank(setting != nullptr && *setting != 0 ? setting : names.back());
  require(ceiling != names.end(), "CARSHAPE_CPU must be baseline, dotprod, avx2, avxvnni or avx512");
  const std::vector<const Kernels*> levels = supported();
  return **std::ranges::find_if(levels, [&](const Kernels* level) { return rank(level->name) <= ceiling; });
}

}  // namespace

const Kernels& kernels() {
  static const Kernels& chosen = choose();
  return chosen;
}

const char* cpu_level() { return kernels().name; }

}  // namespace carshape
