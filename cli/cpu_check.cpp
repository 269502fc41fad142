// Stops with a message on a processor that lacks the instructions of this build. It is compiled for the baseline
// instruction set, and runs before any other static initializer of the program.
#include <cstdio>
#include <cstdlib>

namespace {

[[gnu::constructor(101)]] void check_processor() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul")) {
    return;
  }
  std::fputs("This build of Quern needs an x86-64-v3 processor with AES. Build it with -DQUERN_PORTABLE=ON.\n", stderr);
  std::_Exit(1);
}

}  // namespace
