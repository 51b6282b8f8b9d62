#include <cstdlib>
#include <string_view>

#include "carshape/image.hpp"
#include "kernels/kernels.hpp"
#include "support.hpp"

namespace carshape {

extern const Kernels baseline_kernels, avx2_kernels, avx512_kernels;

namespace {

const Kernels& choose() {
  const char* setting = std::getenv("CARSHAPE_CPU");
  const std::string_view ceiling = setting != nullptr && *setting != 0 ? setting : "avx512";
  require(ceiling == "baseline" || ceiling == "avx2" || ceiling == "avx512",
          "CARSHAPE_CPU must be baseline, avx2 or avx512");
#ifdef CARSHAPE_X86_LEVELS
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni") &&
                      __builtin_cpu_supports("avx512vbmi");
  if (avx512 && ceiling == "avx512") return avx512_kernels;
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
