#include "quern/exec/join/alternatives.h"

namespace quern {
namespace {

/// Each has a table of its own.
constexpr size_t kMaxAlternatives = 32;

struct Alternative {
  ExprPtr test;
  std::vector<JoinKey> keys;
};

/// `args[0] IN (args[member])`.
Alternative member_of(const ExprPtr& in, size_t member, const Schema& left, const Schema& right) {
  Alternative alternative{with_args(in, {in->args[0], in->args[member]}), {}};
  if (std::optional<JoinKey> key = as_join_key(in->args[0], in->args[member], ids_of(left), ids_of(right)))
    alternative.keys.push_back(std::move(*key));
  return alternative;
}

void add_alternatives(const ExprPtr& test, const Schema& left, const Schema& right, std::vector<Alternative>& all) {
  const bool is_or = test->kind == ExprKind::kOr;
  if (!is_or && test->role() != Role::kIn) {
    const std::vector<ExprPtr> terms = conjuncts(test);
    std::vector<JoinKey> keys = split_join_conditions(terms, left, right).keys;
    // A key is computed for every row, also for those that another term would have kept from it.
    if (terms.size() > 1)
      std::erase_if(keys, [](const JoinKey& key) { return key.left->can_fail || key.right->can_fail; });
    all.push_back({test, std::move(keys)});
    return;
  }
  for (size_t i = is_or ? 0 : 1; i < test->args.size() && all.size() <= kMaxAlternatives; ++i) {
    if (is_or) {
      add_alternatives(test->args[i], left, right, all);
    } else {
      all.push_back(member_of(test, i, left, right));
    }
  }
}

/// `test`, but FALSE where one of the others is TRUE.
ExprPtr unless_any(const ExprPtr& test, std::vector<ExprPtr> others) {
  return make_expr({.kind = ExprKind::kCase,
                    .type = TypeId::kBoolean,
                    .args = {make_or(std::move(others)), make_constant(Value::boolean(false)), test}});
}

}  // namespace

std::vector<JoinConditions> split_alternatives(const JoinConditions& conditions, const Schema& left,
                                               const Schema& right, bool are_exclusive) {
  for (size_t position = 0; position < conditions.residual.size(); ++position) {
    const ExprPtr& condition = conditions.residual[position];
    if (condition->is_volatile) continue;
    std::vector<Alternative> alternatives;
    add_alternatives(condition, left, right, alternatives);
    const auto lacks_keys = [](const Alternative& alternative) { return alternative.keys.empty(); };
    if (alternatives.size() > kMaxAlternatives || std::any_of(alternatives.begin(), alternatives.end(), lacks_keys))
      continue;

    std::vector<JoinConditions> sets;
    std::vector<ExprPtr> earlier;
    for (const auto& [test, keys] : alternatives) {
      JoinConditions& set = sets.emplace_back(conditions);
      set.keys.insert(set.keys.end(), keys.begin(), keys.end());
      set.residual[position] = are_exclusive && !earlier.empty() ? unless_any(test, earlier) : test;
      earlier.push_back(test);
    }
    return sets;
  }
  return {conditions};
}

}  // namespace quern
