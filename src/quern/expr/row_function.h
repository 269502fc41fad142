// expr/row_function.h: turns a function written for one row into a kernel.
//
// A row function is a struct with one `call`, whose signature in the types of expr/row_types.h is its SQL signature:
//
//   struct Repeat {
//     static constexpr FunctionDoc kDoc{.summary = "...", .example = "repeat('ab', 2)", .result = "abab"};
//     static Checked<std::string_view> call(StringWriter& out, std::string_view text, int64_t count);
//   };
//
// `call` never sees a NULL: such a row is NULL. It returns T, std::optional<T> (may be NULL), Checked<T> (may fail) or
//   Checked<std::optional<T>>. A text result is a part of an argument, a literal of up to 12 bytes, or out.finish() of
//   the optional first parameter; nothing is copied. A function that throws a row's error must return Checked or set
//   kCanFail.
// Optional members:
//   a constructor from `const CallSetup&`, to prepare state from constant arguments; `call` is then not static
//   `call_ascii`, with the same signature, used when all text arguments are ASCII
//   `static constexpr bool kKeepsAscii`: the result is ASCII if all text arguments are
//   `static constexpr bool kIsVolatile`, `static constexpr bool kCanFail`, `static constexpr Role kRole`
#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include "quern/expr/function_registry.h"
#include "quern/expr/row_types.h"
#include "quern/expr/string_writer.h"

namespace quern {
namespace detail {

/// Flat arguments and the result, for the loop of a row function.
struct RowBatch {
  const KernelInput& input;
  Vector& result;
  StringWriter writer;
  std::array<const void*, Overload::kMaxArgs> args{};
  bool is_ascii = false;

  void set_null(size_t row);
  void fail(size_t row, RowError error);
};

/// All of the adapter but the loop, so that it is compiled once.
class RowKernelBase : public ScalarKernel {
 public:
  RowKernelBase(bool wants_ascii, bool keeps_ascii);
  ~RowKernelBase() override;
  VectorPtr apply(const KernelInput& input) final;

 private:
  /// Computes the rows [begin, end), none of which has a NULL argument.
  virtual void run(RowBatch& batch, size_t begin, size_t end) = 0;
  void run_valid_rows(RowBatch& batch, const uint64_t* valid);
  VectorPtr flat_argument(const KernelInput& input, size_t position);

  struct Repeated {
    VectorPtr base;
    VectorPtr flat;
  };
  std::vector<Repeated> constants_;  // Spread out once, so that one loop serves every encoding.
  bool wants_ascii_;
  bool keeps_ascii_;
};

template <typename T>
struct RowResult {
  using Plain = T;
  static constexpr bool kIsChecked = false;
  static constexpr bool kIsOptional = false;
};
template <typename T>
struct RowResult<std::optional<T>> : RowResult<T> {
  static constexpr bool kIsOptional = true;
};
template <typename T>
struct RowResult<Checked<T>> : RowResult<T> {
  static constexpr bool kIsChecked = true;
};

template <typename Returned, bool kTakesWriter, typename... Args>
struct RowSignature {};
template <typename Returned, typename... Args>
RowSignature<Returned, false, std::remove_cvref_t<Args>...> signature_of(Returned (*)(Args...));
template <typename Returned, typename... Args>
RowSignature<Returned, true, std::remove_cvref_t<Args>...> signature_of(Returned (*)(StringWriter&, Args...));
template <typename Returned, typename Class, typename... Args>
auto signature_of(Returned (Class::*)(Args...)) -> decltype(signature_of(std::declval<Returned (*)(Args...)>()));
template <typename Returned, typename Class, typename... Args>
auto signature_of(Returned (Class::*)(Args...) const) -> decltype(signature_of(std::declval<Returned (*)(Args...)>()));

template <typename Function, auto kCall, typename Signature = decltype(signature_of(kCall))>
class RowKernel;

template <typename Function, auto kCall, typename Returned, bool kTakesWriter, typename... Args>
class RowKernel<Function, kCall, RowSignature<Returned, kTakesWriter, Args...>> final : public RowKernelBase {
  using Traits = RowResult<Returned>;
  using Result = RowType<typename Traits::Plain>;
  static constexpr bool kHasAscii = requires { &Function::call_ascii; };
  static constexpr bool kKeepsAscii = requires { requires Function::kKeepsAscii; };
  static constexpr bool kCanFail = requires { requires Function::kCanFail; };
  static constexpr bool kIsVolatile = requires { requires Function::kIsVolatile; };
  /// Whether to try a loop that only notes that some row failed, which the compiler can vectorize.
  static constexpr bool kTriesUnchecked = Traits::kIsChecked && !Traits::kIsOptional && std::is_empty_v<Function> &&
                                          !kIsVolatile && sizeof(typename Result::Stored) <= 8 &&
                                          ((sizeof(Args) <= 8) && ...);

 public:
  explicit RowKernel(const CallSetup& setup) : RowKernelBase(kHasAscii, kKeepsAscii), function_(prepare(setup)) {}

  static constexpr Overload overload() {
    FunctionTraits traits{.can_fail = Traits::kIsChecked || kCanFail, .is_volatile = kIsVolatile};
    if constexpr (requires { Function::kRole; }) traits.role = Function::kRole;
    return {{RowType<Args>::kId...}, sizeof...(Args), Result::kId, {&make_kernel<RowKernel>, traits}};
  }

 private:
  static Function prepare(const CallSetup& setup) {
    if constexpr (!std::is_aggregate_v<Function> && std::is_constructible_v<Function, const CallSetup&>) {
      return Function(setup);
    } else {
      return Function{};
    }
  }

  void run(RowBatch& batch, size_t begin, size_t end) override {
    [&]<size_t... kPositions>(std::index_sequence<kPositions...>) {
      if constexpr (kHasAscii) {
        if (batch.is_ascii) return loop<&Function::call_ascii>(batch, begin, end, slots<Args>(batch, kPositions)...);
      }
      loop<kCall>(batch, begin, end, slots<Args>(batch, kPositions)...);
    }
    (std::index_sequence_for<Args...>{});
  }

  template <typename Arg>
  static auto slots(const RowBatch& batch, size_t position) {
    return static_cast<const typename RowType<Arg>::Stored*>(batch.args[position]);
  }

  template <auto kMethod, typename... Values>
  [[gnu::always_inline]] Returned invoke(Values&&... values) {
    if constexpr (std::is_member_function_pointer_v<decltype(kMethod)>) {
      return (function_.*kMethod)(std::forward<Values>(values)...);
    } else {
      return kMethod(std::forward<Values>(values)...);
    }
  }

  template <auto kMethod>
  void loop(RowBatch& batch, size_t begin, size_t end, const typename RowType<Args>::Stored* __restrict... args) {
    auto* __restrict out = batch.result.mutable_values<typename Result::Stored>();
    if constexpr (kTriesUnchecked) {
      unsigned any_failed = 0;
      for (size_t row = begin; row < end; ++row) {
        const Returned result = invoke<kMethod>(RowType<Args>::read(args[row])...);
        out[row] = Result::store(result.value);
        any_failed |= result.failed();
      }
      if (any_failed == 0) return;
    }
    for (size_t row = begin; row < end; ++row) {
      if constexpr (kTakesWriter) {
        batch.writer.discard();
        store(batch, row, out, invoke<kMethod>(batch.writer, RowType<Args>::read(args[row])...));
      } else {
        store(batch, row, out, invoke<kMethod>(RowType<Args>::read(args[row])...));
      }
    }
  }

  template <typename T>
  [[gnu::always_inline]] static void store(RowBatch& batch, size_t row, typename Result::Stored* out, const T& result) {
    if constexpr (RowResult<T>::kIsChecked) {
      result.failed() ? batch.fail(row, result.error) : store(batch, row, out, result.value);
    } else if constexpr (RowResult<T>::kIsOptional) {
      result ? store(batch, row, out, *result) : batch.set_null(row);
    } else {
      out[row] = Result::store(result);
    }
  }

  Function function_;
};

}  // namespace detail

/// The signature and kernel of a row function, or of call<Types...>.
template <typename Function, typename... Types>
constexpr Overload row_overload() {
  if constexpr (sizeof...(Types) == 0) {
    return detail::RowKernel<Function, &Function::call>::overload();
  } else {
    return detail::RowKernel<Function, &Function::template call<Types...>>::overload();
  }
}

/// For make_call() in a binder. The call's types need only be stored as the signature's, as DECIMAL(9,2) is as int64_t.
template <typename Function, typename... Types>
constexpr Implementation row_kernel() {
  return row_overload<Function, Types...>().implementation;
}

template <typename Function, typename Types>
void FunctionRegistry::add(std::string_view name) {
  FunctionDoc doc;  // Further overloads of a name need none.
  if constexpr (requires { Function::kDoc; }) doc = Function::kDoc;
  if constexpr (std::is_void_v<Types>) {
    add(name, doc, row_overload<Function>());
  } else {
    [&]<typename... Each>(TypeList<Each...>) { (add(name, doc, row_overload<Function, Each>()), ...); }(Types{});
  }
}

}  // namespace quern
