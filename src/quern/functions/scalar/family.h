// functions/scalar/family.h: what the files of this folder register functions with, and bind generic calls with.
#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "quern/expr/row_function.h"

namespace quern::scalar {

/// A function's name, then its aliases.
using Names = std::initializer_list<std::string_view>;
using Binder = ExprPtr (*)(const CallRequest&);

/// Adds functions under one heading of the reference. Further overloads of a name need no doc and no aliases.
class Family {
 public:
  Family(FunctionRegistry& registry, std::string_view heading) : registry_(&registry) {
    registry.begin_family(heading);
  }

  /// A row function with its kDoc; with a TypeList, one overload for each type.
  template <typename Function, typename Types = void>
  void add(Names names) {
    registry_->add<Function, Types>(*names.begin());
    add_aliases(names);
  }
  /// A row function that serves several names.
  template <typename Function>
  void add(Names names, const FunctionDoc& doc) {
    add(names, doc, row_overload<Function>());
  }
  void add(Names names, const FunctionDoc& doc, const Overload& overload);
  void add(Names names, const FunctionDoc& doc, std::initializer_list<TypeId> parameters, TypeId result,
           const Implementation& implementation);
  void add(Names names, const FunctionDoc& doc, Binder binder, LambdaTyper lambda_typer = {});

 private:
  void add_aliases(Names names);

  FunctionRegistry* registry_;
};

inline constexpr FunctionTraits kCannotFail{.can_fail = false};
inline constexpr FunctionTraits kTakesNulls{.propagates_nulls = false};
inline constexpr FunctionTraits kTakesNullsAndCannotFail{.can_fail = false, .propagates_nulls = false};

/// The requested call over `args`. Null, which declines it, if one of them is null or the request has more.
ExprPtr bind_call(const CallRequest& request, const Implementation& implementation, Type type,
                  std::vector<ExprPtr> args);

/// Null if the request has no such argument.
ExprPtr argument(const CallRequest& request, size_t position);
/// As request.coerced(), with `fallback` for an argument that was left out.
ExprPtr coerced_or(const CallRequest& request, size_t position, Value fallback);
/// Every argument, cast to `type`.
std::vector<ExprPtr> cast_all(const CallRequest& request, const Type& type);
/// The value of an argument that decides the type of the result. Throws kBinder unless it is a constant, and not NULL.
Value required_constant(const CallRequest& request, size_t position, const Type& type);
/// Stands for any value of the type where a common type is looked for.
ExprPtr placeholder(const Type& type);

/// The entry of a table of functions that has the name. Requires that there is one.
template <typename Entry, size_t kSize>
const Entry& entry_named(const Entry (&table)[kSize], std::string_view name) {
  for (const Entry& entry : table) {
    if (entry.name == name) return entry;
  }
  QUERN_UNREACHABLE();
}

/// What a text argument compiles to, such as a pattern. It is compiled again only when the text changes.
template <typename T>
class Compiled {
 public:
  Compiled(const CallSetup& setup, size_t position) : is_constant_(setup.constant(position) != nullptr) {}

  /// compile(text) makes a T.
  template <typename Compile>
  [[gnu::always_inline]] T& get(std::string_view text, Compile compile) {
    if (!value_ || !is_constant_) update(text, compile);
    return *value_;
  }
  [[gnu::always_inline]] T& get(std::string_view text) {
    return get(text, [](std::string_view source) { return T(source); });
  }

 private:
  template <typename Compile>
  [[gnu::noinline]] void update(std::string_view text, Compile compile) {
    if (value_ && text == text_) return;
    value_.reset();
    text_ = text;
    value_.emplace(compile(text_));
  }

  bool is_constant_;
  std::string text_;
  std::optional<T> value_;
};

}  // namespace quern::scalar
