#include "quern/expr/expression.h"

#include <algorithm>
#include <utility>

#include "quern/base/join_text.h"
#include "quern/base/text.h"

namespace quern {
namespace {

ExprPtr make_junction(ExprKind kind, std::vector<ExprPtr> terms) {
  if (terms.empty()) return make_constant(Value::boolean(kind == ExprKind::kAnd));
  if (terms.size() == 1) return terms.front();
  Expr junction{.kind = kind, .type = TypeId::kBoolean};
  for (ExprPtr& term : terms) {
    if (term->kind == kind) {
      junction.args.insert(junction.args.end(), term->args.begin(), term->args.end());
    } else {
      junction.args.push_back(std::move(term));
    }
  }
  return make_expr(std::move(junction));
}

bool is_operator(const Expr& expr) {
  if (expr.kind == ExprKind::kAnd || expr.kind == ExprKind::kOr) return true;
  return expr.kind == ExprKind::kCall && expr.args.size() == 2 &&
         expr.function->name.find_first_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos;
}

std::string list_args(const Expr& expr, const std::string& separator) {
  constexpr size_t kMaxShown = 20;
  std::string text;
  for (size_t i = 0; i < std::min(expr.args.size(), kMaxShown); ++i) {
    const std::string arg = to_string(*expr.args[i]);
    text += (i == 0 ? "" : separator) + (is_operator(expr) && is_operator(*expr.args[i]) ? "(" + arg + ")" : arg);
  }
  return expr.args.size() > kMaxShown ? fmt::format("{}{}{} more", text, separator, expr.args.size() - kMaxShown)
                                      : text;
}

std::string call_to_string(const Expr& call) {
  if (call.role() == Role::kCast || call.role() == Role::kTryCast) {
    return fmt::format("{}({} AS {})", call.role() == Role::kCast ? "CAST" : "TRY_CAST", to_string(*call.args[0]),
                       call.type.to_string());
  }
  const std::string& name = call.function->name;
  return is_operator(call) ? list_args(call, " " + name + " ") : name + "(" + list_args(call, ", ") + ")";
}

std::string case_to_string(const Expr& expr) {
  std::string text = "CASE";
  for (size_t i = 0; i + 1 < expr.args.size(); i += 2) {
    text += fmt::format(" WHEN {} THEN {}", to_string(*expr.args[i]), to_string(*expr.args[i + 1]));
  }
  return fmt::format("{} ELSE {} END", text, to_string(*expr.args.back()));
}

}  // namespace

ExprPtr make_expr(Expr expr) {
  expr.hash = hash_word(static_cast<uint64_t>(expr.kind) << 8 | static_cast<uint64_t>(expr.type.id()));
  if (expr.is_column()) expr.hash = combine_hashes(expr.hash, hash_word(expr.column.id));
  if (expr.is_constant()) expr.hash = combine_hashes(expr.hash, expr.value.hash());
  if (expr.function)
    expr.hash = combine_hashes(expr.hash, hash_bytes(expr.function->name.data(), expr.function->name.size()));
  expr.depth = 1;
  expr.can_fail = expr.function && expr.function->can_fail;
  expr.is_volatile = expr.function && expr.function->is_volatile;
  expr.reads_columns = expr.is_column();
  for (const ExprPtr& arg : expr.args) {
    expr.hash = combine_hashes(expr.hash, arg->hash);
    expr.depth = std::max(expr.depth, arg->depth + 1);
    expr.can_fail |= arg->can_fail;
    expr.is_volatile |= arg->is_volatile;
    expr.reads_columns |= arg->reads_columns;
  }
  if (expr.kind == ExprKind::kTry) expr.can_fail = false;
  if (expr.kind == ExprKind::kLambda && expr.reads_columns) expr.reads_columns = !columns_of(expr).empty();
  if (expr.depth > kMaxExprDepth)
    fail(ErrorCode::kBinder, "an expression is nested over {} levels deep", kMaxExprDepth);
  return std::make_shared<const Expr>(std::move(expr));
}

ExprPtr make_column(Column column) {
  Type type = column.type;
  return make_expr({.kind = ExprKind::kColumn, .type = std::move(type), .column = std::move(column)});
}

ExprPtr make_constant(Value value) {
  Type type = value.type();
  return make_expr({.kind = ExprKind::kConstant, .type = std::move(type), .value = std::move(value)});
}

ExprPtr make_literal(Value value) {
  Type type = value.type();
  return make_expr(
      {.kind = ExprKind::kConstant, .type = std::move(type), .value = std::move(value), .is_literal = true});
}

ExprPtr make_call(std::shared_ptr<const ScalarFunction> function, Type type, std::vector<ExprPtr> args) {
  return make_expr(
      {.kind = ExprKind::kCall, .type = std::move(type), .args = std::move(args), .function = std::move(function)});
}

ExprPtr make_and(std::vector<ExprPtr> terms) { return make_junction(ExprKind::kAnd, std::move(terms)); }
ExprPtr make_or(std::vector<ExprPtr> terms) { return make_junction(ExprKind::kOr, std::move(terms)); }

ExprPtr with_args(const ExprPtr& expr, std::vector<ExprPtr> args) {
  if (args == expr->args) return expr;
  if (expr->kind == ExprKind::kAnd || expr->kind == ExprKind::kOr) return make_junction(expr->kind, std::move(args));
  Expr copy = *expr;
  copy.args = std::move(args);
  return make_expr(std::move(copy));
}

std::vector<ExprPtr> conjuncts(const ExprPtr& predicate) {
  if (!predicate || (predicate->is_constant() && predicate->value == Value::boolean(true))) return {};
  return predicate->kind == ExprKind::kAnd ? predicate->args : std::vector{predicate};
}

bool same_expr(const Expr& left, const Expr& right) {
  if (&left == &right) return true;
  if (left.hash != right.hash || left.kind != right.kind || left.type != right.type) return false;
  if (left.is_column()) return left.column.id == right.column.id;
  if (left.is_constant()) return left.value == right.value;
  if (left.function && left.function->name != right.function->name) return false;
  return std::equal(left.parameters.begin(), left.parameters.end(), right.parameters.begin(), right.parameters.end(),
                    [](const Column& a, const Column& b) { return a.id == b.id; }) &&
         std::equal(left.args.begin(), left.args.end(), right.args.begin(), right.args.end(),
                    [](const ExprPtr& a, const ExprPtr& b) { return same_expr(*a, *b); });
}

void collect_columns(const Expr& expr, ColumnSet& columns) {
  if (!expr.reads_columns) return;
  if (expr.is_column()) columns.insert(expr.column.id);
  for (const ExprPtr& arg : expr.args) collect_columns(*arg, columns);
  for (const Column& parameter : expr.parameters) columns.erase(parameter.id);
}

ColumnSet columns_of(const Expr& expr) {
  ColumnSet columns;
  collect_columns(expr, columns);
  return columns;
}

ExprPtr rewrite_expr(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& rewrite) {
  std::vector<ExprPtr> args;
  args.reserve(expr->args.size());
  for (const ExprPtr& arg : expr->args) args.push_back(rewrite_expr(arg, rewrite));
  ExprPtr rebuilt = with_args(expr, std::move(args));
  ExprPtr replacement = rewrite(rebuilt);
  return replacement ? replacement : rebuilt;
}

std::string to_string(const Expr& expr) {
  switch (expr.kind) {
    case ExprKind::kColumn:
      return expr.column.name.empty() ? fmt::format("#{}", expr.column.id) : expr.column.name;
    case ExprKind::kConstant: {
      const bool is_bare =
          expr.value.is_null() || expr.type.is_numeric() || expr.type.is_nested() || expr.type == TypeId::kBoolean;
      return is_bare ? expr.value.to_string() : quote(expr.value.to_string(), '\'');
    }
    case ExprKind::kCall:
      return call_to_string(expr);
    case ExprKind::kAnd:
      return list_args(expr, " AND ");
    case ExprKind::kOr:
      return list_args(expr, " OR ");
    case ExprKind::kCase:
      return case_to_string(expr);
    case ExprKind::kCoalesce:
      return "coalesce(" + list_args(expr, ", ") + ")";
    case ExprKind::kTry:
      return "TRY(" + list_args(expr, ", ") + ")";
    case ExprKind::kLambda:
      return fmt::format("lambda {}: {}", join_text(expr.parameters, ", ", &Column::name), to_string(*expr.args[0]));
  }
  QUERN_UNREACHABLE();
}

size_t position_of(const Schema& schema, ColumnId id) {
  const auto found = std::find_if(schema.begin(), schema.end(), [id](const Column& column) { return column.id == id; });
  if (found == schema.end()) fail(ErrorCode::kInternal, "the plan reads column #{}, which its input does not give", id);
  return found - schema.begin();
}

ColumnSet ids_of(const Schema& schema) {
  ColumnSet ids;
  for (const Column& column : schema) ids.insert(ids.end(), column.id);  // They mostly rise.
  return ids;
}

}  // namespace quern
