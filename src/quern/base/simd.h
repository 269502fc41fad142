// base/simd.h: the instruction sets that kernel files are compiled for. Include it before any Highway header.
//
// A kernel is written once, with Highway, and picked at run time. base/bits.cpp shows the shape of a kernel file.
#pragma once

#include <hwy/detect_compiler_arch.h>

#if HWY_ARCH_X86_64
#define HWY_WANT_AVX3_DL  // AVX-512 with byte permutes, as on Ice Lake and Zen 4.
#endif

#if HWY_ARCH_X86_64 && defined(__AVX2__)
#define HWY_DISABLED_TARGETS (HWY_AVX3 | HWY_SSE4 | HWY_SSSE3)  // Each target costs build time.

// The choice between the two that are left is made here, since loading Highway's library takes 3 ms: it times a clock.
#define QUERN_SIMD_HAS_TWO_TARGETS
#define QUERN_SIMD_EXPORT(kernel) static_assert(true)
#define QUERN_SIMD_DISPATCH(kernel) (::quern::uses_avx512 ? N_AVX3_DL::kernel : N_AVX2::kernel)

namespace quern {
/// A fact about the processor. Only tests change it.
extern bool uses_avx512;
}  // namespace quern

#else
// Kernels keep vectors in arrays, which SVE does not allow.
#define HWY_DISABLED_TARGETS (HWY_AVX3 | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define QUERN_SIMD_EXPORT(kernel) HWY_EXPORT(kernel)
#define QUERN_SIMD_DISPATCH(kernel) HWY_DYNAMIC_DISPATCH(kernel)
#endif
