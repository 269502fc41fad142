// Runs a check once for each instruction set that this machine has.
#pragma once

#include <gtest/gtest.h>

#include "quern/base/simd.h"

#include <hwy/targets.h>

namespace quern::test {

template <typename Check>
void for_each_simd_target(Check&& check) {
#ifdef QUERN_SIMD_HAS_TWO_TARGETS
  check();
  if (!uses_avx512) return;
  SCOPED_TRACE("AVX2");
  uses_avx512 = false;
  check();
  uses_avx512 = true;
#else
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
#endif
}

}  // namespace quern::test
