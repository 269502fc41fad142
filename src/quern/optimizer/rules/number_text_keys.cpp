// Where an aggregate over joins is grouped by text from a much smaller input, numbers that input's distinct texts,
// groups by the number, and looks the text up for each group. That input's other keys, such as an id, go into the same
// number if they add few to it.
//
// Sound because two rows have the same number just if they have the same texts. It declines where an outer join pads
// the input, since padding would have no number.
#include <algorithm>

#include "quern/base/sequences.h"
#include "quern/optimizer/estimates/estimator.h"
#include "quern/optimizer/properties.h"
#include "quern/optimizer/row_order.h"
#include "quern/optimizer/rules/rules.h"
#include "quern/optimizer/sharing/fusion.h"

namespace quern::optimizer {

PlanPtr number_text_keys(const PlanPtr& plan, const RuleContext& context);

namespace {

// Rough nanoseconds.
constexpr double kFindText = 8;      // For each row and key,
constexpr double kFindEntry = 2;     // or if the join gives it as a dictionary.
constexpr double kFetchText = 24;    // More, if the distinct texts are far more than fit the cache.
constexpr double kKeepText = 10;     // For each group and key, each time that groups are handed on.
constexpr double kNumberText = 25;   // For each row and key that gets a number.
constexpr double kStoreText = 125;   // More, in that case too.
constexpr double kMakeNumber = 200;  // For each distinct one.
constexpr double kStartPipelines = 600'000;

constexpr double kMaxDictionaryRows = 1 << 15;
constexpr double kCachedTexts = 100'000;
constexpr double kMaxTableGroups = 1 << 17;  // More go through partitions.

/// Keys that can share a number.
struct Bundle {
  PlanPtr site;  // The smallest part of the joins that they can be computed from.
  std::vector<size_t> keys;
};

PlanPtr find_site(const Aggregate& aggregate, const Expr& key, Estimator& estimator) {
  if (key.type.storage() != Storage::kString || !key.reads_columns || !is_safe(key)) return nullptr;
  const ColumnSet read = columns_of(key);
  const auto gives_key = [&](const PlanPtr& input) {
    return std::ranges::all_of(read, [&](ColumnId id) { return has_column(input->output, id); });
  };
  PlanPtr best;
  for (PlanPtr node = aggregate.input(); node->as<Join>() || node->as<Filter>();) {
    const size_t side = std::ranges::find_if(node->inputs, gives_key) - node->inputs.begin();
    if (side == node->inputs.size() || (node->as<Join>() && pads_with_nulls(node->as<Join>()->type, side))) break;
    node = PlanPtr(node->inputs[side]);
    if (!best || estimator.rows(node) <= estimator.rows(best)) best = node;
  }
  return best;
}

bool is_in_the_same_sets(const Aggregate& aggregate, size_t key, const Bundle& bundle) {
  return std::ranges::all_of(aggregate.grouping_sets, [&](const auto& set) {
    return (std::ranges::count(set, key) > 0) == (std::ranges::count(set, bundle.keys.front()) > 0);
  });
}

std::vector<Bundle> find_bundles(const Aggregate& aggregate, Estimator& estimator) {
  std::vector<Bundle> bundles;
  for (size_t key = 0; key < aggregate.keys.size(); ++key) {
    const PlanPtr site = find_site(aggregate, *aggregate.keys[key].expr, estimator);
    if (!site) continue;
    const auto bundle = std::ranges::find_if(
        bundles, [&](const Bundle& other) { return other.site == site && is_in_the_same_sets(aggregate, key, other); });
    (bundle == bundles.end() ? bundles.emplace_back(Bundle{site}) : *bundle).keys.push_back(key);
  }
  return bundles;
}

bool pays(const PlanPtr& plan, const Bundle& bundle, Estimator& estimator) {
  const Aggregate& aggregate = *plan->as<Aggregate>();
  const double site_rows = estimator.rows(bundle.site);
  const double num_rows = estimator.rows(plan->input());
  double num_groups = estimator.rows(plan);
  Exprs keys = exprs_of(aggregate.keys);
  for (const AggregateCall& call : aggregate.aggregates) {
    if (call.distinct) append(keys, call.args);
  }
  if (keys.size() > aggregate.keys.size()) num_groups = estimator.groups(plan->input(), keys);
  const bool has_levels = keys.size() > aggregate.keys.size() || !aggregate.grouping_sets.empty();
  const double num_moves = (num_groups > kMaxTableGroups ? 1 : 0) + (has_levels ? 2 : 0);
  Exprs texts;
  for (const size_t key : bundle.keys) texts.push_back(keys[key]);
  const double num_texts = estimator.groups(bundle.site, texts);
  const double miss_rate = site_rows <= kMaxDictionaryRows ? 0 : num_texts / (num_texts + kCachedTexts);
  const double find_cost = site_rows <= kMaxDictionaryRows ? kFindEntry : kFindText + kFetchText * miss_rate;
  const double saved =
      num_rows * find_cost + num_groups * num_moves * kKeepText - site_rows * (kNumberText + kStoreText * miss_rate);
  return saved * static_cast<double>(texts.size()) > num_rows + num_texts * kMakeNumber + kStartPipelines;
}

/// With the keys of its site that the texts seem to determine, so that the aggregate need not find those either.
Bundle widened(Bundle bundle, const Aggregate& aggregate, Estimator& estimator) {
  constexpr double kMaxGrowth = 1.2;
  Exprs keys;
  for (const size_t key : bundle.keys) keys.push_back(aggregate.keys[key].expr);
  const double max_groups = kMaxGrowth * estimator.groups(bundle.site, keys);
  const ColumnSet given = ids_of(bundle.site->output);
  for (size_t key = 0; key < aggregate.keys.size(); ++key) {
    const ExprPtr& expr = aggregate.keys[key].expr;
    if (!expr->is_column() || !given.contains(expr->column.id) || !equal_means_identical(expr->type) ||
        std::ranges::count(bundle.keys, key) > 0 || !is_in_the_same_sets(aggregate, key, bundle))
      continue;
    keys.push_back(expr);
    estimator.groups(bundle.site, keys) <= max_groups ? bundle.keys.push_back(key) : keys.pop_back();
  }
  std::ranges::sort(bundle.keys);
  return bundle;
}

/// The distinct values of the keys, and then a number for each row.
PlanPtr number_distinct(PlanPtr input, const Exprs& keys, const RuleContext& context) {
  std::vector<Assignment> assignments;
  for (const ExprPtr& key : keys)
    assignments.push_back(assign(key, key->is_column() ? key->column.name : "text", context.ids));
  return number_rows(make_aggregate(std::move(input), std::move(assignments), {}), context);
}

/// Puts the number, as the last key, in the place of the bundle's keys.
void replace_keys(Aggregate& aggregate, const Bundle& bundle, Assignment number) {
  std::vector<size_t> positions;
  const size_t last = aggregate.keys.size() - bundle.keys.size();
  for (Assignment& key : std::exchange(aggregate.keys, {})) {
    const bool is_replaced = std::ranges::binary_search(bundle.keys, positions.size());
    positions.push_back(is_replaced ? last : aggregate.keys.size());
    if (!is_replaced) aggregate.keys.push_back(std::move(key));
  }
  aggregate.keys.push_back(std::move(number));
  for (std::vector<size_t>& set : aggregate.grouping_sets) {
    for (size_t& key : set) key = positions[key];
    sort_distinct(set);
  }
}

PlanPtr number_bundle(const PlanPtr& plan, const Bundle& bundle, const RuleContext& context) {
  ColumnIds& ids = context.ids;
  Aggregate aggregate = *plan->as<Aggregate>();
  Exprs keys;
  Schema texts;
  for (const size_t key : bundle.keys) {
    keys.push_back(aggregate.keys[key].expr);
    texts.push_back(aggregate.keys[key].column);
  }
  const auto read = [](SubplanId id, const Schema& as) { return make_shared_read(id, as, first_positions(as.size())); };

  const SubplanId rows_id = new_subplan_id(ids);
  const PlanPtr rows = copy_with_new_ids(bundle.site, ids);
  context.estimator.define(rows_id, rows);
  const Schema& columns = bundle.site->output;
  const PlanPtr grouped_rows = read(rows_id, with_new_ids(columns, ids));
  const SubplanId numbers_id = new_subplan_id(ids);
  const PlanPtr numbers =
      number_distinct(grouped_rows, substitute(keys, renaming(columns, grouped_rows->output)), context);
  context.estimator.define(numbers_id, numbers);

  const PlanPtr by_text = read(numbers_id, with_new_ids(numbers->output, ids));
  Exprs same_texts;
  for (size_t i = 0; i < keys.size(); ++i)
    same_texts.push_back(context.factory.call(Role::kNotDistinct, {keys[i], make_column(by_text->output[i])}));
  const PlanPtr numbered = make_ordered_join(JoinType::kInner, read(rows_id, columns), by_text, std::move(same_texts),
                                             observes_order(*plan));
  aggregate.inputs = {replace_nodes(plan->input(), {{bundle.site.get(), numbered}})};
  const Assignment number = assign(make_column(by_text->output.back()), "number", ids);
  replace_keys(aggregate, bundle, number);
  const JoinType look_up = aggregate.grouping_sets.empty() ? JoinType::kInner : JoinType::kLeft;
  PlanPtr groups = make_plan(std::move(aggregate));
  if (PlanPtr with_more_numbers = number_text_keys(groups, context)) groups = std::move(with_more_numbers);

  texts.push_back(ids.make(TypeId::kBigInt, "number"));
  const ExprPtr same_number =
      context.factory.call(Role::kEqual, {make_column(number.column), make_column(texts.back())});
  const PlanPtr result = keep_columns(make_join(look_up, groups, read(numbers_id, texts), {same_number}), plan->output);
  return make_with(rows_id, "rows with text", rows, make_with(numbers_id, "numbered texts", numbers, result));
}

}  // namespace

PlanPtr number_text_keys(const PlanPtr& plan, const RuleContext& context) {
  const auto* aggregate = plan->as<Aggregate>();
  if (aggregate == nullptr) return nullptr;
  for (const Bundle& bundle : find_bundles(*aggregate, context.estimator)) {
    if (pays(plan, bundle, context.estimator))
      return number_bundle(plan, widened(bundle, *aggregate, context.estimator), context);
  }
  return nullptr;
}

}  // namespace quern::optimizer
