#include <cstdlib>
#include <string_view>

#include "carshape/image.hpp"
#include "kernels/kernels.hpp"
#include "support.hpp"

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
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni"))
      levels.push_back(&avx512_kernels);
    unsigned extensions = 0, ignored = 0;  // older Clangs have no name for this one
    if (__get_cpuid_count(7, 1, &extensions, &ignored, &ignored, &ignored) != 0 && (extensions & 16) != 0)
      levels.push_back(&avxvnni_kernels);
    levels.push_back(&avx2_kernels);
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
