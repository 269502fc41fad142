// Aggregates the rows of one side before they are joined, by the columns that are read further up, and merges the
// partial results afterwards.
//
// Sound because the rows of such a group join the same rows and end in the same groups. It declines unless the
// estimates say that the joins and the final aggregate save more than the extra one costs.
#include <algorithm>

#include "quern/optimizer/estimates/estimator.h"
#include "quern/optimizer/properties.h"
#include "quern/optimizer/rules/rules.h"

namespace quern::optimizer {
namespace {

// Rough nanoseconds for each row.
constexpr double kNumberKey = 2;
constexpr double kTextKey = 7;
constexpr double kAccumulate = 1;
constexpr double kCacheMiss = 12;
constexpr double kCachedBytes = 16e6;
constexpr double kStateWidth = 12;
constexpr double kJoin = 3;
constexpr double kMaxCostRatio = 0.8;

bool can_split(const AggregateCall& call) {
  const AggregateRole role = call.function->role;
  const bool merges = role == AggregateRole::kCountRows || role == AggregateRole::kCount ||
                      role == AggregateRole::kSum || role == AggregateRole::kMin || role == AggregateRole::kMax;
  return merges && !call.distinct && call.order_by.empty() && (!call.filter || is_safe(*call.filter)) &&
         std::all_of(call.args.begin(), call.args.end(), [](const ExprPtr& arg) { return is_safe(*arg); });
}

double grouping_cost(const Exprs& keys, size_t num_aggregates, double num_groups) {
  double cost = kAccumulate * static_cast<double>(num_aggregates);
  double bytes = num_groups * kStateWidth * static_cast<double>(num_aggregates);
  for (const ExprPtr& key : keys) {
    cost += key->type.storage() >= Storage::kString ? kTextKey : kNumberKey;
    bytes += num_groups * width_of(key->type);
  }
  return cost + kCacheMiss * bytes / (bytes + kCachedBytes);
}

/// A place for the early aggregate.
struct Site {
  std::vector<size_t> path;  // Which input to take, from the aggregate's input down.
  std::vector<Assignment> keys;
  bool is_padded = false;  // Whether an outer join above may put NULLs in its place.
};

class AggregatePusher {
 public:
  AggregatePusher(const PlanPtr& plan, const RuleContext& context)
      : plan_(plan), aggregate_(*plan->as<Aggregate>()), context_(context), estimator_(context.estimator) {
    for (const AggregateCall& call : aggregate_.aggregates) {
      append(arguments_, call.args);
      if (call.filter) arguments_.push_back(call.filter);
    }
    for (const Assignment& key : aggregate_.keys) keys_.push_back(key.expr);
  }

  PlanPtr run() {
    const std::optional<Site> site = find_site();
    return site ? rebuild(*site) : nullptr;
  }

 private:
  /// The input that holds all that the aggregates read; the larger one if both do.
  std::optional<size_t> input_with_arguments(const PlanNode& node) const {
    std::optional<size_t> found;
    for (size_t side = 0; side < node.inputs.size(); ++side) {
      const ColumnSet columns = ids_of(node.inputs[side]->output);
      if (columns.empty() || !has_column(node.output, *columns.begin())) continue;
      if (!std::all_of(arguments_.begin(), arguments_.end(),
                       [&](const ExprPtr& arg) { return reads_only(*arg, columns); }))
        continue;
      if (!found || estimator_.rows(node.inputs[side]) > estimator_.rows(node.inputs[*found])) found = side;
    }
    return found;
  }

  /// Whether a row of padding counts for nothing, other than in count(*).
  bool ignores_padding(const Schema& padded) const {
    return std::all_of(aggregate_.aggregates.begin(), aggregate_.aggregates.end(), [&](const AggregateCall& call) {
      return !call.filter && (call.args.empty() || is_null_with(*call.args.front(), ids_of(padded)));
    });
  }

  std::optional<Site> find_site() const {
    std::optional<Site> best;
    double best_ratio = kMaxCostRatio;
    ColumnSet read;
    for (const ExprPtr& key : keys_) collect_columns(*key, read);
    Site site;
    for (PlanPtr node = plan_->input(); node->as<Join>() || node->as<Filter>();) {
      const auto* join = node->as<Join>();
      const std::optional<size_t> side = input_with_arguments(*node);
      if (!side || any_expression(*node, [](const Expr& expr) { return expr.is_volatile; })) break;
      if (join != nullptr && join->type == JoinType::kSingle && *side == 1) break;
      read.merge(node->columns_read());
      site.is_padded = site.is_padded || (join != nullptr && pads_with_nulls(join->type, *side));
      site.path.push_back(*side);
      node = PlanPtr(node->inputs[*side]);
      site.keys = pass_on(node->output);
      std::erase_if(site.keys, [&](const Assignment& key) { return !read.contains(key.column.id); });
      if (site.is_padded && !ignores_padding(node->output)) break;
      if (const double ratio = cost_ratio(site, node); join != nullptr && ratio < best_ratio) {
        best = site;
        best_ratio = ratio;
      }
    }
    return best;
  }

  double cost_ratio(const Site& site, const PlanPtr& input) const {
    Exprs keys;
    for (const Assignment& key : site.keys) keys.push_back(key.expr);
    const auto is_exact = [](const ExprPtr& key) { return equal_means_identical(key->type); };
    if (keys.empty() || !std::all_of(keys.begin(), keys.end(), is_exact)) return 1;
    const size_t num_aggregates = aggregate_.aggregates.size();
    const double joined_rows = estimator_.rows(plan_->input());
    const double num_groups = estimator_.groups(input, keys);
    const double later =
        grouping_cost(keys_, num_aggregates, estimator_.rows(plan_)) + kJoin * static_cast<double>(site.path.size());
    // Only a build's filters could spare the early aggregate the rows that the joins drop.
    const bool is_filtered = std::all_of(site.path.begin(), site.path.end(), [](size_t side) { return side == 0; });
    const double early_rows = is_filtered ? std::min(estimator_.rows(input), joined_rows) : estimator_.rows(input);
    return num_groups / estimator_.rows(input) +
           early_rows * grouping_cost(keys, num_aggregates, num_groups) / (joined_rows * later);
  }

  static PlanPtr insert(const PlanPtr& node, const Site& site, size_t depth,
                        const std::vector<AggregateCall>& partials) {
    if (depth == site.path.size()) return make_aggregate(node, site.keys, partials);
    std::vector<PlanPtr> inputs = node->inputs;
    inputs[site.path[depth]] = insert(inputs[site.path[depth]], site, depth + 1, partials);
    return node->with_inputs(std::move(inputs));
  }

  PlanPtr rebuild(const Site& site) const {
    Aggregate merge = aggregate_;
    std::vector<AggregateCall> partials = aggregate_.aggregates;
    std::vector<Assignment> results = pass_on(plan_->output);
    for (size_t i = 0; i < partials.size(); ++i) {
      const AggregateRole role = partials[i].function->role;
      const Column column = partials[i].column;
      partials[i].column = context_.ids.make(column.type, column.name);
      ExprPtr partial = make_column(partials[i].column);
      if (role == AggregateRole::kCountRows && site.is_padded)
        partial = make_coalesce(partial, make_constant(Value::bigint(1)));
      const char* function = role == AggregateRole::kMin ? "min" : role == AggregateRole::kMax ? "max" : "sum";
      merge.aggregates[i] = make_aggregate_call(function, {partial}, context_);
      ExprPtr& result = results[position_of(plan_->output, column.id)].expr;
      result = context_.factory.cast(make_column(merge.aggregates[i].column), column.type);
      if (const Value& empty = partials[i].function->empty_result; !empty.is_null())
        result = make_coalesce(result, make_constant(empty));
    }
    merge.inputs = {insert(plan_->input(), site, 0, partials)};
    return make_project(make_plan(std::move(merge)), std::move(results));
  }

  const PlanPtr& plan_;
  const Aggregate& aggregate_;
  const RuleContext& context_;
  Estimator& estimator_;
  Exprs arguments_;
  Exprs keys_;
};

}  // namespace

PlanPtr push_aggregates(const PlanPtr& plan, const RuleContext& context) {
  const auto* aggregate = plan->as<Aggregate>();
  if (aggregate == nullptr || !std::all_of(aggregate->aggregates.begin(), aggregate->aggregates.end(), can_split))
    return nullptr;
  if (any_expression(*plan, [](const Expr& expr) { return expr.is_volatile; })) return nullptr;
  return AggregatePusher(plan, context).run();
}

}  // namespace quern::optimizer
