#include "quern/optimizer/predicates.h"

#include <algorithm>
#include <map>

#include "quern/optimizer/time_ranges.h"

namespace quern::optimizer {
namespace {

/// Longer lists are not worth testing twice.
constexpr size_t kMaxCopiedListSize = 1000;

std::optional<Role> opposite_of(Role role) {
  constexpr std::pair<Role, Role> kOpposites[] = {{Role::kEqual, Role::kNotEqual},
                                                  {Role::kLess, Role::kGreaterEqual},
                                                  {Role::kGreater, Role::kLessEqual},
                                                  {Role::kIsNull, Role::kIsNotNull},
                                                  {Role::kNotDistinct, Role::kDistinct}};
  for (const auto& [first, second] : kOpposites) {
    if (role == first) return second;
    if (role == second) return first;
  }
  return std::nullopt;
}

ExprPtr negate(const ExprPtr& expr, const ExprFactory& factory) {
  if (expr->role() == Role::kNot) return expr->args[0];
  if (expr->kind == ExprKind::kAnd || expr->kind == ExprKind::kOr) {
    Exprs terms;
    for (const ExprPtr& term : expr->args) terms.push_back(negate(term, factory));
    return expr->kind == ExprKind::kAnd ? make_or(std::move(terms)) : make_and(std::move(terms));
  }
  const std::optional<Role> opposite = opposite_of(expr->role());
  if (opposite && !expr->args[0]->type.is_nested()) return factory.call(*opposite, expr->args);
  return factory.call(Role::kNot, {expr});
}

/// x = 1 OR x IN (2, 3)  =>  x IN (1, 2, 3).
Exprs merge_equalities(const Exprs& terms, const ExprFactory& factory) {
  Exprs merged;
  std::map<ColumnId, Exprs> tests;
  for (const ExprPtr& term : terms) {
    const bool is_equality = term->role() == Role::kEqual || term->role() == Role::kIn;
    const ExprPtr tested = is_equality ? tested_against_constants(*term) : nullptr;
    (tested && tested->is_column() && !tested->type.is_nested() ? tests[tested->column.id] : merged).push_back(term);
  }
  for (const auto& [column, equalities] : tests) {
    Exprs args{tested_against_constants(*equalities.front())};
    for (const ExprPtr& equality : equalities) {
      std::copy_if(equality->args.begin(), equality->args.end(), std::back_inserter(args),
                   [](const ExprPtr& arg) { return arg->is_constant(); });
    }
    merged.push_back(equalities.size() == 1 ? equalities.front() : factory.call(Role::kIn, std::move(args)));
  }
  return merged;
}

/// (a AND b) OR (a AND c)  =>  a AND (b OR c).
ExprPtr factor_or(const Exprs& terms, const ExprFactory& factory) {
  Exprs common = conjuncts(terms.front());
  for (const ExprPtr& term : terms) {
    const Exprs parts = conjuncts(term);
    std::erase_if(common, [&](const ExprPtr& part) { return part->is_volatile || !contains(parts, *part); });
  }
  Exprs rests;
  for (const ExprPtr& term : terms) {
    Exprs parts = conjuncts(term);
    std::erase_if(parts, [&](const ExprPtr& part) { return contains(common, *part); });
    if (parts.empty()) return make_and(std::move(common));
    rests.push_back(make_and(std::move(parts)));
  }
  common.push_back(make_or(merge_equalities(rests, factory)));
  return make_and(std::move(common));
}

ExprPtr simplify_and(const Expr& predicate, const ExprFactory& factory) {
  Exprs terms;
  for (const ExprPtr& arg : predicate.args) {
    const ExprPtr term = simplify_predicate(arg, factory);
    if (is_never_true(*term)) return make_bool(false);
    append(terms, conjuncts(term));
  }
  return make_and(std::move(terms));
}

ExprPtr simplify_or(const Expr& predicate, const ExprFactory& factory) {
  Exprs terms;
  for (const ExprPtr& arg : predicate.args) {
    ExprPtr term = simplify_predicate(arg, factory);
    if (is_constant_bool(*term, true)) return term;
    if (is_never_true(*term)) continue;
    append(terms, term->kind == ExprKind::kOr ? term->args : Exprs{term});
  }
  return terms.empty() ? make_bool(false) : factor_or(terms, factory);
}

bool is_column_equality(const Expr& expr) {
  return expr.role() == Role::kEqual && expr.args[0]->is_column() && expr.args[1]->is_column();
}

/// The columns that the equalities tie to `column`, starting with itself.
Exprs columns_equal_to(const ExprPtr& column, const std::multimap<ColumnId, ExprPtr>& equals) {
  Exprs found{column};
  ColumnSet seen{column->column.id};
  for (size_t next = 0; next < found.size(); ++next) {
    const auto [begin, end] = equals.equal_range(found[next]->column.id);
    for (auto equal = begin; equal != end; ++equal) {
      if (seen.insert(equal->second->column.id).second) found.push_back(equal->second);
    }
  }
  return found;
}

/// A value that the column cannot lie beyond if the predicate is TRUE: below for `direction` -1, above for 1.
ExprPtr find_bound(const Expr& predicate, ColumnId column, int direction) {
  const auto is_further = [&](const ExprPtr& left, const ExprPtr& right) {
    return left->value.compare(right->value) * direction > 0;
  };
  ExprPtr bound;
  if (predicate.kind == ExprKind::kAnd || predicate.kind == ExprKind::kOr) {
    const bool is_or = predicate.kind == ExprKind::kOr;
    for (const ExprPtr& term : predicate.args) {
      const ExprPtr found = find_bound(*term, column, direction);
      if (!found && is_or) return nullptr;
      if (found && (!bound || is_further(found, bound) == is_or)) bound = found;
    }
    return bound;
  }
  const ExprPtr tested = tested_against_constants(predicate);
  if (!tested || !tested->is_column() || tested->column.id != column) return nullptr;
  const Role role = predicate.args[0] == tested ? predicate.role() : mirrored(predicate.role());
  const Role downwards = direction > 0 ? role : mirrored(role);
  if (role == Role::kNotEqual || downwards == Role::kGreater || downwards == Role::kGreaterEqual) return nullptr;
  for (const ExprPtr& arg : predicate.args) {
    if (arg->is_constant() && !arg->value.is_null() && (!bound || is_further(arg, bound))) bound = arg;
  }
  return bound;
}

}  // namespace

Exprs bounds_implied_by(const ExprPtr& predicate, const ExprFactory& factory) {
  Exprs bounds;
  if (predicate->kind != ExprKind::kOr) return bounds;
  for (const ExprPtr& test : conjuncts(predicate->args.front())) {
    const ExprPtr tested = tested_against_constants(*test);
    if (!tested || !tested->is_column() || !tested->type.is_stored_as_integer()) continue;
    for (const int direction : {-1, 1}) {
      if (const ExprPtr bound = find_bound(*predicate, tested->column.id, direction)) {
        add_if_new(bounds, factory.call(direction > 0 ? Role::kLessEqual : Role::kGreaterEqual, {tested, bound}));
      }
    }
  }
  return bounds;
}

ExprPtr simplify_predicate(const ExprPtr& predicate, const ExprFactory& factory) {
  if (predicate->kind == ExprKind::kAnd) return simplify_and(*predicate, factory);
  if (predicate->kind == ExprKind::kOr) return simplify_or(*predicate, factory);
  if (!predicate->reads_columns) return factory.fold(predicate);
  if (is_null_with(*predicate, {})) return make_bool(false);
  if (predicate->role() == Role::kNot) {
    const ExprPtr& operand = predicate->args[0];
    ExprPtr negated = negate(operand, factory);
    return negated->role() == Role::kNot ? negated : simplify_predicate(negated, factory);
  }
  if (ExprPtr range = as_time_range(*predicate, factory)) return range;
  if (predicate->role() == Role::kIn && predicate->args.size() == 2 && !predicate->args[0]->type.is_nested()) {
    return factory.call(Role::kEqual, predicate->args);
  }
  return predicate;
}

ExprPtr weaken_to(const ExprPtr& predicate, const ColumnSet& columns, const ExprFactory& factory) {
  if (is_safe(*predicate) && reads_only(*predicate, columns)) return predicate;
  const bool is_or = predicate->kind == ExprKind::kOr;
  if (!is_or && predicate->kind != ExprKind::kAnd) return nullptr;
  Exprs terms;
  for (const ExprPtr& arg : predicate->args) {
    if (ExprPtr term = weaken_to(arg, columns, factory)) {
      terms.push_back(std::move(term));
    } else if (is_or) {
      return nullptr;
    }
  }
  if (terms.empty()) return nullptr;
  return is_or ? simplify_predicate(make_or(std::move(terms)), factory) : make_and(std::move(terms));
}

Exprs infer_through_equalities(const Exprs& tests, const Exprs& equalities) {
  std::multimap<ColumnId, ExprPtr> equals;
  for (const ExprPtr& equality : equalities) {
    if (!is_column_equality(*equality)) continue;
    equals.emplace(equality->args[0]->column.id, equality->args[1]);
    equals.emplace(equality->args[1]->column.id, equality->args[0]);
  }
  std::multimap<uint64_t, ExprPtr> known;
  const auto learn = [&](const ExprPtr& test) {
    const auto [begin, end] = known.equal_range(test->hash);
    if (std::any_of(begin, end, [&](const auto& entry) { return same_expr(*entry.second, *test); })) return false;
    known.emplace(test->hash, test);
    return true;
  };
  for (const ExprPtr& test : tests) learn(test);

  Exprs inferred;
  for (const ExprPtr& test : tests) {
    // Only comparisons: other functions can tell equal values apart, such as 0.0 and -0.0.
    const ExprPtr column = tested_against_constants(*test);
    if (!column || !column->is_column() || !is_safe(*test) || test->args.size() > kMaxCopiedListSize) continue;
    for (const ExprPtr& equal : columns_equal_to(column, equals)) {
      ExprPtr copy = substitute(test, {{column->column.id, equal}});
      if (learn(copy)) inferred.push_back(std::move(copy));
    }
  }
  return inferred;
}

}  // namespace quern::optimizer
