// expr/scalar_kernel.h: how a scalar function runs over whole vectors. Most are simpler as expr/row_function.h.
//
// A kernel sees dense batches: every row is wanted, and there is at least one. Arguments come in any encoding but lazy,
//   and may hold NULLs even if the function propagates them. The evaluator peels dictionaries where that pays, so a
//   kernel may just flatten() or decode what it gets.
// Errors: record a row's failure in `errors` and leave any value that is safe to read. Throwing kConversion,
//   kOutOfRange or kInvalidInput, from the constructor too, means the same but reruns the batch row by row.
// Threads: one kernel serves one call on one thread, so it may keep scratch state. Its Expr outlives it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include "quern/expr/eval_options.h"
#include "quern/expr/expression.h"
#include "quern/expr/row_errors.h"
#include "quern/vector/vector.h"

namespace quern {

/// A lambda argument, ready to run.
class Lambda {
 public:
  virtual ~Lambda() = default;
  /// The body for owners.size() inputs, in any encoding but lazy. `parameters` has at least as many vectors as the
  /// lambda declares. Input i belongs to row owners[i] of the call: it reads that row's columns, and its error becomes
  /// that row's.
  virtual VectorPtr call(std::span<const VectorPtr> parameters, Rows owners) = 0;
};

/// One batch of one call.
struct KernelInput {
  const Expr& call;
  size_t size;
  std::span<const VectorPtr> args;  // Null where the argument is a lambda.
  MemoryPool& pool;
  RowErrors& errors;
  std::span<Lambda* const> lambdas = {};  // By the position of the argument.

  const Type& type() const { return call.type; }
  /// Records the error with a message such as "Negative length in repeat('ab', -1)".
  void fail_row(size_t row, RowError error) const;
};

class ScalarKernel {
 public:
  virtual ~ScalarKernel() = default;
  /// input.size rows of input.type(), in any encoding but lazy.
  virtual VectorPtr apply(const KernelInput& input) = 0;
  /// Of a BOOLEAN function: sets the bit of each row whose result is `wanted`, and clears the others, NULLs included.
  virtual void test(const KernelInput& input, bool wanted, uint64_t* passed);
};

/// What a kernel or row function may prepare itself from.
struct CallSetup {
  const Expr& call;
  const EvalOptions& options;

  /// Null unless the call has that argument and it is a constant other than NULL.
  const Value* constant(size_t position) const {
    if (position >= call.args.size()) return nullptr;
    const Expr& arg = *call.args[position];
    return arg.is_constant() && !arg.value.is_null() ? &arg.value : nullptr;
  }
};

/// The properties of ScalarFunction, with the same meaning.
struct FunctionTraits {
  Role role = Role::kOther;
  bool can_fail = true;
  bool is_volatile = false;
  bool propagates_nulls = true;  // If set, a call with a constant NULL argument is folded to NULL.
};

using KernelMaker = std::unique_ptr<ScalarKernel> (*)(const Expr& call, const EvalOptions& options);

/// The KernelMaker of a class that is constructed from a CallSetup or from nothing.
template <typename Kernel>
std::unique_ptr<ScalarKernel> make_kernel(const Expr& call, const EvalOptions& options) {
  if constexpr (std::is_constructible_v<Kernel, const CallSetup&>) {
    return std::make_unique<Kernel>(CallSetup{call, options});
  } else {
    return std::make_unique<Kernel>();
  }
}

/// A kernel and its properties.
struct Implementation {
  KernelMaker make = nullptr;
  FunctionTraits traits;
};

/// A call over arguments that already have the types that the kernel takes. Calls with the same name, type and
/// arguments count as the same, so whatever else tells two apart must be a constant argument.
ExprPtr make_call(std::string_view name, const Implementation& implementation, Type type, std::vector<ExprPtr> args);

/// The same for a kernel that is one function without state.
template <VectorPtr (*kApply)(const KernelInput&)>
Implementation stateless_kernel(FunctionTraits traits = {}) {
  struct Kernel final : ScalarKernel {
    VectorPtr apply(const KernelInput& input) override { return kApply(input); }
  };
  return {&make_kernel<Kernel>, traits};
}

/// Sets the bit of each row of a BOOLEAN vector that is `wanted`, and clears the others, NULLs included.
void find_booleans(const VectorPtr& booleans, bool wanted, uint64_t* passed, MemoryPool& pool);

}  // namespace quern
