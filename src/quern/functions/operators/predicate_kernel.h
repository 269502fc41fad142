// functions/operators/predicate_kernel.h: the base of BOOLEAN functions that find their result as a bitmap, so that a
// filter never makes a vector of booleans.
#pragma once

#include "quern/expr/scalar_kernel.h"

namespace quern {

class PredicateKernel : public ScalarKernel {
 public:
  VectorPtr apply(const KernelInput& input) final;
  void test(const KernelInput& input, bool wanted, uint64_t* passed) final;

 protected:
  struct Outcome {
    Buffer validity;          // Of the result; empty if no row is NULL.
    bool is_negated = false;  // Whether a set bit means FALSE.
  };

 private:
  /// Sets or clears a bit for each row. Those of NULL results may come out either way.
  virtual Outcome compute(const KernelInput& input, uint64_t* words) = 0;
};

}  // namespace quern
