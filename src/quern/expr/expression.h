// expr/expression.h: typed, immutable expressions. One form runs from the binder to the executor.
//
// An expression names a column by its stable id, and never holds a plan. Calls and casts come from an ExprFactory.
// Invariant: no expression is deeper than kMaxExprDepth, so passes may recurse.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "quern/vector/value.h"

namespace quern {

using ColumnId = uint32_t;
using ColumnSet = std::set<ColumnId>;

struct Column {
  ColumnId id = 0;
  Type type;
  std::string name;  // Only for people to read.
};
using Schema = std::vector<Column>;

/// Gives the columns of one plan their ids.
class ColumnIds {
 public:
  Column make(Type type, std::string name) { return {next_++, std::move(type), std::move(name)}; }
  /// Later ids are above `used`.
  void skip_past(ColumnId used) { next_ = used < next_ ? next_ : used + 1; }

 private:
  ColumnId next_ = 1;
};

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;
class ScalarKernel;  // expr/scalar_kernel.h
struct EvalOptions;  // expr/eval_options.h
struct CallOrigin;   // expr/call_origin.h

/// What a function means, for those that rules and scans reason about. They never go by its name.
enum class Role : uint8_t {
  kOther,
  kEqual,  // The comparisons have two arguments of one type.
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kNotDistinct,
  kDistinct,
  kNot,
  kIsNull,
  kIsNotNull,
  kIn,  // args[0] IN (args[1], ...), all of one type.
  kCast,
  kTryCast,
  kAdd,
  kSubtract,
  kMultiply,
  kLike,
  kStartsWith,
  kPeriod,  // Never falls as its last argument, a time, rises; but for a zone that sets its clocks back.
  kField,   // Of the struct args[0], by the constant position args[1].
};

/// A function, resolved for the types of its arguments.
struct ScalarFunction {
  std::string name;
  Role role = Role::kOther;
  bool can_fail = true;  // On some row.
  bool is_volatile = false;
  bool propagates_nulls = true;  // A NULL argument gives NULL.
  /// Makes the run state of one call on one thread.
  std::function<std::unique_ptr<ScalarKernel>(const Expr& call, const EvalOptions&)> make_kernel;
};

enum class ExprKind : uint8_t {
  kColumn,
  kConstant,
  kCall,
  kAnd,  // Two or more arguments, as for kOr.
  kOr,
  kCase,  // when, then, ..., else. The else is always there.
  kCoalesce,
  kTry,
  kLambda,  // args[0] is the body, which reads the parameters as columns. The type is the body's.
};

inline constexpr uint32_t kMaxExprDepth = 1000;

struct Expr {
  ExprKind kind = ExprKind::kConstant;
  Type type;
  std::vector<ExprPtr> args;
  Column column;                                   // kColumn
  Value value;                                     // kConstant
  bool is_literal = false;                         // kConstant written bare in SQL, which adapts to the type it meets.
  std::shared_ptr<const ScalarFunction> function;  // kCall
  Schema parameters;                               // kLambda
  mutable std::shared_ptr<const CallOrigin> origin;  // kCall. ExprFactory sets it before it returns the call.

  // Of the whole tree; make_expr sets them.
  uint64_t hash = 0;
  uint32_t depth = 1;
  bool can_fail = false;
  bool is_volatile = false;
  bool reads_columns = false;

  bool is_column() const { return kind == ExprKind::kColumn; }
  bool is_constant() const { return kind == ExprKind::kConstant; }
  Role role() const { return function ? function->role : Role::kOther; }
};

/// Throws past kMaxExprDepth.
ExprPtr make_expr(Expr expr);
ExprPtr make_column(Column column);
ExprPtr make_constant(Value value);
ExprPtr make_literal(Value value);
ExprPtr make_call(std::shared_ptr<const ScalarFunction> function, Type type, std::vector<ExprPtr> args);
/// Both take BOOLEAN terms, any number of them, and flatten nested ones.
ExprPtr make_and(std::vector<ExprPtr> terms);
ExprPtr make_or(std::vector<ExprPtr> terms);
/// The same expression over other arguments of the same types.
ExprPtr with_args(const ExprPtr& expr, std::vector<ExprPtr> args);

/// The terms of an AND; none for null or TRUE; else the expression itself.
std::vector<ExprPtr> conjuncts(const ExprPtr& predicate);
/// Whether both have the same structure. Calls are the same if their names, types and arguments are.
bool same_expr(const Expr& left, const Expr& right);
/// The columns that it reads, without the parameters of its lambdas.
void collect_columns(const Expr& expr, ColumnSet& columns);
ColumnSet columns_of(const Expr& expr);
/// Rebuilds bottom-up. `rewrite` sees each node after its arguments, and returns a replacement or null.
ExprPtr rewrite_expr(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& rewrite);
/// For EXPLAIN and messages.
std::string to_string(const Expr& expr);

/// Requires that the schema has the column.
size_t position_of(const Schema& schema, ColumnId id);
ColumnSet ids_of(const Schema& schema);

}  // namespace quern
