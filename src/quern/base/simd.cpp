#include "quern/base/simd.h"

#ifdef QUERN_SIMD_HAS_TWO_TARGETS
namespace quern {

// Every processor that has these also has the rest of what Highway's AVX3_DL target uses.
bool uses_avx512 = []() noexcept {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi2") &&
         __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bitalg") &&
         __builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("vpclmulqdq");
}();

}  // namespace quern
#endif
