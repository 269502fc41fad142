#include "quern/optimizer/optimizer.h"

#include <algorithm>
#include <span>

#include "quern/base/error.h"
#include "quern/optimizer/estimates/estimator.h"
#include "quern/optimizer/plans.h"
#include "quern/optimizer/rules/rules.h"
#include "quern/plan/validate.h"

namespace quern {
namespace optimizer {

enum class Walk : uint8_t { kWholePlan, kBottomUp };

struct Rule {
  std::string_view name;  // Empty if it is mandatory.
  Walk walk;
  PlanPtr (*rewrite)(const PlanPtr&, const RuleContext&);

  constexpr Rule named(std::string_view other) const { return {other, walk, rewrite}; }
  constexpr Rule mandatory() const { return named(""); }
};

/// Also declares the function, so that a rule needs no header.
#define QUERN_RULE(function, order)                                                                          \
  Rule {                                                                                                     \
    .name = #function, .walk = Walk::order, .rewrite = [](const PlanPtr& plan, const RuleContext& context) { \
      PlanPtr function(const PlanPtr&, const RuleContext&);                                                  \
      return function(plan, context);                                                                        \
    }                                                                                                        \
  }

constexpr Rule kPruneColumns = QUERN_RULE(prune_columns, kWholePlan);
constexpr Rule kMergeProjections = QUERN_RULE(merge_projections, kWholePlan);
constexpr Rule kPushFilters = QUERN_RULE(push_filters, kWholePlan);
constexpr Rule kOrderJoins = QUERN_RULE(order_joins, kWholePlan);

/// Filters move before unnesting, so that a subquery's domain comes from filtered rows.
constexpr Rule kSimplifying[] = {
    QUERN_RULE(keep_row_order, kWholePlan).mandatory(),
    QUERN_RULE(inline_subplans, kWholePlan),
    kPruneColumns,
    kMergeProjections,
    QUERN_RULE(prune_struct_fields, kWholePlan),
    kPushFilters,
    QUERN_RULE(fetch_ahead, kWholePlan),
    QUERN_RULE(unnest_subqueries, kBottomUp).mandatory(),
    QUERN_RULE(copy_cheap_subplans, kWholePlan).named("inline_subplans"),
    QUERN_RULE(simplify_joins, kBottomUp),
    kPushFilters,
    QUERN_RULE(remove_empty, kBottomUp),
    QUERN_RULE(factor_sums, kBottomUp),
    QUERN_RULE(simplify_aggregates, kBottomUp),
    QUERN_RULE(limit_outer_joins, kBottomUp),
};

constexpr Rule kOrdering[] = {kPruneColumns, kMergeProjections, kOrderJoins, kMergeProjections};

/// These need ordered joins for their estimates, and what they change is ordered again.
constexpr Rule kReshaping[] = {
    QUERN_RULE(share_subplans, kWholePlan),        QUERN_RULE(share_reduced_scans, kWholePlan),
    QUERN_RULE(push_aggregates, kBottomUp),        QUERN_RULE(compare_with_extremes, kBottomUp),
    QUERN_RULE(group_whole_partitions, kBottomUp),
};

constexpr Rule kFinishing[] = {
    QUERN_RULE(bound_ranks, kBottomUp), QUERN_RULE(push_limits, kBottomUp),      QUERN_RULE(fuse_top_n, kBottomUp),
    QUERN_RULE(load_late, kBottomUp),   QUERN_RULE(number_text_keys, kBottomUp),
};

}  // namespace optimizer

namespace {

using namespace optimizer;

/// Tables with fewer rows are joined, in any order, in about the time that it takes to sample them.
constexpr double kMinRowsToSample = 50000;

bool is_too_deep(const PlanNode& plan) {
  std::vector<std::pair<const PlanNode*, size_t>> pending{{&plan, 1}};
  while (!pending.empty()) {
    const auto [node, depth] = pending.back();
    pending.pop_back();
    if (depth > kMaxPlanDepth) return true;
    for (const PlanPtr& input : node->inputs) pending.emplace_back(input.get(), depth + 1);
  }
  return false;
}

bool is_worth_sampling(const PlanNode& plan) {
  const auto is_large_scan = [](const PlanNode& node) {
    return node.as<Scan>() && TableProfiles::rows(*node.as<Scan>()->source) >= kMinRowsToSample;
  };
  return any_node(plan, [](const PlanNode& node) { return node.as<Join>() != nullptr; }) &&
         any_node(plan, is_large_scan);
}

PlanPtr apply(const Rule& rule, const PlanPtr& plan, const RuleContext& context) {
  for_each_node(*plan, [&](const PlanNode& node) {
    if (const auto* with = node.as<With>()) context.estimator.define(with->id, with->input());
  });
  if (rule.walk == Walk::kWholePlan) return rule.rewrite(plan, context);
  return rewrite_bottom_up(plan, [&](const PlanPtr& node) { return rule.rewrite(node, context); });
}

[[noreturn]] void refuse_depth() {
  fail(ErrorCode::kNotSupported, "The query is too deeply nested: its plan has more than {} levels", kMaxPlanDepth);
}

bool is_enabled(std::string_view rule, const OptimizerOptions& options) {
  return options.use_optional_rules && !options.disabled_rules.contains(rule);
}

/// The executor trusts its plans, so what the host has made is checked.
PlanPtr apply_host_rules(HostRule::When when, PlanPtr plan, const RuleContext& context,
                         const OptimizerOptions& options) {
  for (const HostRule& rule : options.host_rules) {
    if (rule.when != when || !is_enabled(rule.name, options)) continue;
    const PlanPtr before = plan;
    plan = rewrite_bottom_up(before, [&](const PlanPtr& node) {
      PlanPtr replacement = rule.rewrite(node, context.ids, context.factory);
      if (replacement && !std::ranges::equal(replacement->output, node->output, {}, &Column::id, &Column::id))
        fail(ErrorCode::kInvalidInput, "the optimizer rule {} has changed the columns of a {}", rule.name,
             node->name());
      return replacement;
    });
    if (plan != before)
      validate(*plan, [&](const PlanNode&) { return ", after the optimizer rule " + rule.name + ","; });
  }
  return plan;
}

PlanPtr apply_all(std::span<const Rule> rules, PlanPtr plan, const RuleContext& context,
                  const OptimizerOptions& options) {
  for (const Rule& rule : rules) {
    const bool is_optional = !rule.name.empty();
    if (is_optional && !is_enabled(rule.name, options)) continue;
    PlanPtr rewritten = apply(rule, plan, context);
    if (rewritten == plan) continue;
    if (!is_too_deep(*rewritten)) {
      plan = std::move(rewritten);
    } else if (!is_optional) {
      refuse_depth();
    }
  }
  return plan;
}

}  // namespace

PlanPtr optimize(PlanPtr plan, ColumnIds& ids, const ExprFactory& factory, const OptimizerOptions& options) {
  if (is_too_deep(*plan)) refuse_depth();
  const ExprFactory builtins = factory.in_dialect(Dialect::kDuckDb);  // Which is what the rules mean by their calls.
  Estimator estimator(builtins, is_worth_sampling(*plan));
  const RuleContext context{ids, builtins, estimator};
  const auto run = [&](std::span<const Rule> rules, const PlanPtr& input) {
    return apply_all(rules, input, context, options);
  };
  plan = run(kOrdering, apply_host_rules(HostRule::When::kBeforeJoinOrder, run(kSimplifying, plan), context, options));
  if (const PlanPtr reshaped = run(kReshaping, plan); reshaped != plan) plan = run(kOrdering, reshaped);
  plan = run(kFinishing, plan);
  return options.use_optional_rules
             ? apply_host_rules(HostRule::When::kLast, estimator.annotate(plan), context, options)
             : plan;
}

std::vector<std::string_view> optimizer_rule_names(const OptimizerOptions& options) {
  std::vector<std::string_view> names;
  for (const std::span<const Rule> rules :
       std::initializer_list<std::span<const Rule>>{kSimplifying, kOrdering, kReshaping, kFinishing}) {
    for (const Rule& rule : rules) {
      if (!rule.name.empty() && std::find(names.begin(), names.end(), rule.name) == names.end())
        names.push_back(rule.name);
    }
  }
  for (const HostRule& rule : options.host_rules) names.push_back(rule.name);
  return names;
}

}  // namespace quern
