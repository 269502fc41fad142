// The two functions that kernels call in libhwy, so that the shell need not load it: version 1.0.3 calibrates a timer
// when it is loaded, which takes as long as the rest of the shell's start. Only for that version, on x86-64-v3.
#include "quern/base/simd.h"

#include <hwy/targets.h>

namespace hwy {

int64_t SupportedTargets() {  // NOLINT(readability-identifier-naming)
  const bool has_avx3_dl = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                           __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
                           __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bitalg") &&
                           __builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("vpclmulqdq");
  return HWY_AVX2 | (has_avx3_dl ? HWY_AVX3_DL : 0);
}

ChosenTarget& GetChosenTarget() {  // NOLINT(readability-identifier-naming)
  static ChosenTarget chosen;
  return chosen;
}

}  // namespace hwy
