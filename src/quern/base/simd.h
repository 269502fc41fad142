// base/simd.h: the instruction sets that kernel files are compiled for. Include it before any Highway header.
//
// A kernel is written once, with Highway, and picked at run time. base/bits.cpp shows the shape of a kernel file.
#pragma once

#include <hwy/detect_compiler_arch.h>

#if HWY_ARCH_X86_64
#define HWY_WANT_AVX3_DL  // AVX-512 with byte permutes, as on Ice Lake and Zen 4.
#ifdef __AVX2__
#define HWY_DISABLED_TARGETS (HWY_AVX3 | HWY_SSE4 | HWY_SSSE3)  // Each target costs build time.
#else
#define HWY_DISABLED_TARGETS (HWY_AVX3 | HWY_SSSE3)
#endif
#endif
