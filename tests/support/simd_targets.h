// Runs a check once for each instruction set that this machine has.
#pragma once

#include <gtest/gtest.h>

#include "quern/base/simd.h"

#include <hwy/targets.h>

namespace quern::test {

template <typename Check>
void for_each_simd_target(Check&& check) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace quern::test
