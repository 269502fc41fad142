// expr/expr_factory.h: builds typed expressions from names: picks the overload, casts the arguments, folds constants.
//
// A misfit throws kBinder with the candidates, and an unknown name kCatalog with a near one; the caller adds the place.
// Folding never throws: a constant expression that fails stays as it is, since no row may reach it.
// Lifetime: the registry and the pool must outlive it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "quern/base/dialect.h"
#include "quern/expr/aggregate_function.h"
#include "quern/expr/eval_options.h"
#include "quern/expr/expression.h"

namespace quern {

class FunctionRegistry;

enum class FunctionKind : uint8_t { kScalar, kAggregate, kWindow };

class ExprFactory {
 public:
  ExprFactory(const FunctionRegistry& registry, EvalOptions options, MemoryPool& pool,
              Dialect dialect = Dialect::kDuckDb)
      : registry_(&registry), options_(std::move(options)), pool_(&pool), dialect_(dialect) {}

  /// Whose names, casts and common types it goes by.
  Dialect dialect() const { return dialect_; }
  ExprFactory in_dialect(Dialect dialect) const { return {*registry_, options_, *pool_, dialect}; }

  const FunctionRegistry& registry() const { return *registry_; }
  const EvalOptions& options() const { return options_; }
  MemoryPool& pool() const { return *pool_; }

  /// Nullopt for an unknown name. Names are in lower case.
  std::optional<FunctionKind> kind_of(std::string_view name) const;

  /// Operators go by their symbols (`+`, `-` with one or two arguments, `*`, `/`, `//`, `%`, `||`, `=`, `<>`,
  /// `<`, `<=`, `>`, `>=`, `->`, `->>`) or are `not`, `is_null`, `is_not_null`, `is_distinct_from`,
  /// `is_not_distinct_from`, `in`, `like`, `ilike` (with an optional escape), `subscript` and `slice`. Named arguments,
  /// as of struct_pack, have their names in `arg_names`, which is empty or as long as `args`.
  ExprPtr call(std::string_view name, std::vector<ExprPtr> args, std::vector<std::string> arg_names = {}) const;
  /// The function that has the role, for kEqual to kIn and the arithmetic roles.
  ExprPtr call(Role role, std::vector<ExprPtr> args) const;
  /// The types of the parameters that the lambda at `position` may take, given the other arguments (lambdas are null).
  std::vector<Type> lambda_parameters(std::string_view name, const std::vector<ExprPtr>& args, size_t position) const;
  /// A field of a struct.
  ExprPtr field(ExprPtr structure, size_t position) const;

  /// count(*) is `count_star` without arguments.
  Resolved<AggregateFunction> aggregate(std::string_view name, std::vector<ExprPtr> args) const;
  Resolved<WindowFunction> window(std::string_view name, std::vector<ExprPtr> args) const;

  /// The expression itself if it has the type.
  ExprPtr cast(ExprPtr expr, const Type& type) const;
  ExprPtr try_cast(ExprPtr expr, const Type& type) const;
  /// The type that all of them convert to, as in CASE, UNION or VALUES. `what` names the construct in the error.
  Type common_type(const std::vector<ExprPtr>& exprs, std::string_view what) const;

  /// Both cast their results to a common type. `args` are when, then, ..., and an optional else.
  ExprPtr case_when(std::vector<ExprPtr> args) const;
  ExprPtr coalesce(std::vector<ExprPtr> args) const;

  /// Replaces the parts that read no column by their values.
  ExprPtr fold(const ExprPtr& expr) const;
  /// Requires that it reads no column. Throws if it fails.
  Value evaluate(const ExprPtr& expr) const;

 private:
  const FunctionRegistry* registry_;
  EvalOptions options_;
  MemoryPool* pool_;
  Dialect dialect_;
};

}  // namespace quern
