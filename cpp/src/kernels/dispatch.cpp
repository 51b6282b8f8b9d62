#include <cstdlib>
#include <string_view>

#include "carshape/image.hpp"
#include "kernels/kernels.hpp"
#include "support.hpp"

#ifdef CARSHAPE_X86_LEVELS
#include <cpuid.h>
#endif

namespace carshape {

extern const Kernels baseline_kernels, avx2_kernels, avxvnni_kernels, avx512_kernels;

namespace {

const Kernels& choose() {
  const char* setting = std::getenv("CARSHAPE_CPU");
  const std::string_view ceiling = setting != nullptr && *setting != 0 ? setting : "avx512";
  require(ceiling == "baseline" || ceiling == "avx2" || ceiling == "avxvnni" || ceiling == "avx512",
          "CARSHAPE_CPU must be baseline, avx2, avxvnni or avx512");
#ifdef CARSHAPE_X86_LEVELS
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni") &&
                      __builtin_cpu_supports("avx512vbmi");
  unsigned extensions = 0, ignored = 0;  // older Clangs have no name for this one
  const bool avxvnni =
      avx2 && __get_cpuid_count(7, 1, &extensions, &ignored, &ignored, &ignored) != 0 && (extensions & 16) != 0;
  if (avx512 && ceiling == "avx512") return avx512_kernels;
  if (avxvnni && ceiling != "baseline" && ceiling != "avx2") return avxvnni_kernels;
  if (avx2 && ceiling != "baseline") return avx2_kernels;
#endif
  return baseline_kernels;
}

}  // namespace

const Kernels& kernels() {
  static const Kernels& chosen = choose();
  return chosen;
}

const char* cpu_level() { return kernels().name; }

}  // namespace carshape
