#include "quern/plan/join_nodes.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "quern/base/sequences.h"
#include "quern/expr/column_reads.h"
#include "quern/plan/column_subset.h"
#include "quern/plan/explain.h"

namespace quern {
namespace {

constexpr std::array<std::string_view, 10> kTypeNames = {"inner", "left", "right",      "full",       "single",
                                                         "semi",  "anti", "right semi", "right anti", "mark"};

}  // namespace

std::vector<std::string> Join::details() const {
  std::string line = fmt::format("{}{}", is_dependent ? "dependent " : "", kTypeNames[static_cast<size_t>(type)]);
  if (!conditions.empty()) line += " on " + describe(conditions, " AND ");
  if (membership) line += ", testing any " + to_string(*membership);
  if (keeps_order) line += ", in order";
  return {line};
}

Schema Join::derive_output() const {
  switch (type) {
    case JoinType::kSemi:
    case JoinType::kAnti:
      return left()->output;
    case JoinType::kRightSemi:
    case JoinType::kRightAnti:
      return right()->output;
    case JoinType::kMark:
      return concatenate(left()->output, {mark});
    default:
      return concatenate(left()->output, right()->output);
  }
}

void Join::edit_expressions(const ExprEditor& edit) {
  for (ExprPtr& condition : conditions) edit(condition);
  if (membership) edit(membership);
}

JoinType AsOfJoin::type() const {
  if (keeps_unpicked) return keeps_unmatched ? JoinType::kFull : JoinType::kRight;
  return keeps_unmatched ? JoinType::kLeft : JoinType::kInner;
}

std::vector<std::string> AsOfJoin::details() const {
  std::vector<ExprPtr> all = conditions;
  all.push_back(inequality);
  return {fmt::format("{} on {}", kTypeNames[static_cast<size_t>(type())], describe(all, " AND "))};
}

Schema AsOfJoin::derive_output() const { return concatenate(inputs[0]->output, inputs[1]->output); }

void AsOfJoin::edit_expressions(const ExprEditor& edit) {
  for (ExprPtr& condition : conditions) edit(condition);
  edit(inequality);
}

PlanPtr make_join(JoinType type, PlanPtr left, PlanPtr right, std::vector<ExprPtr> conditions) {
  Join join;
  join.type = type;
  join.inputs = {std::move(left), std::move(right)};
  join.conditions = std::move(conditions);
  return make_plan(std::move(join));
}

std::optional<JoinKey> as_join_key(const ExprPtr& first, const ExprPtr& second, const ColumnSet& left,
                                   const ColumnSet& right) {
  if (is_over(*first, left) && is_over(*second, right)) return JoinKey{first, second};
  if (is_over(*second, left) && is_over(*first, right)) return JoinKey{second, first};
  return std::nullopt;
}

JoinConditions split_join_conditions(const std::vector<ExprPtr>& conditions, const Schema& left, const Schema& right) {
  ColumnSet read;
  for (const ExprPtr& condition : conditions) collect_columns(*condition, read);
  const ColumnSet left_ids = ids_among(left, read);
  const ColumnSet right_ids = ids_among(right, read);
  JoinConditions split;
  for (const ExprPtr& condition : conditions) {
    const bool nulls_match = condition->role() == Role::kNotDistinct;
    const bool is_equality = (nulls_match || condition->role() == Role::kEqual) && !condition->is_volatile;
    const std::vector<ExprPtr>& args = condition->args;
    if (const auto key = is_equality ? as_join_key(args[0], args[1], left_ids, right_ids) : std::nullopt) {
      split.keys.push_back({key->left, key->right, nulls_match});
    } else {
      split.residual.push_back(condition);
    }
  }
  return split;
}

}  // namespace quern
