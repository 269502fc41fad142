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
constexpr double kBuildWidth = 12;
constexpr double kJoin = 3;
constexpr double kMaxCostRatio = 0.8;

bool can_split(const AggregateCall& call) {
  const AggregateRole role = call.function->role;
  const bool merges = role == AggregateRole::kCountRows || role == AggregateRole::kCount ||
                      role == AggregateRole::kSum || role == AggregateRole::kMin || role == AggregateRole::kMax;
  return merges && !call.distinct && call.order_by.empty() && (!call.filter || is_safe(*call.filter)) &&
         std::all_of(call.args.begin(), call.args.end(), [](const ExprPtr& arg) { return is_safe(*arg); });
}

double miss_cost(double table_bytes) { return kCacheMiss * table_bytes / (table_bytes + kCachedBytes); }

double grouping_cost(const Exprs& keys, size_t num_aggregates, double num_groups) {
  double cost = kAccumulate * static_cast<double>(num_aggregates);
  double bytes = num_groups * kStateWidth * static_cast<double>(num_aggregates);
  for (const ExprPtr& key : keys) {
    cost += key->type.storage() >= Storage::kString ? kTextKey : kNumberKey;
    bytes += num_groups * width_of(key->type);
  }
  return cost + miss_cost(bytes);
}

/// Whether the call is sum(CASE WHEN c THEN x ELSE 0 END) or its like with NULL, where c can wait for the partial sums.
bool has_condition(const AggregateCall& call) {
  if (call.function->role != AggregateRole::kSum) return false;
  const Expr& choice = *call.args.front();
  if (choice.kind != ExprKind::kCase || choice.args.size() != 3 || !choice.args[2]->is_constant()) return false;
  return choice.args[2]->value.is_null() || as_number(choice.args[2]->value) == 0;
}

/// When the filters of calls, and the conditions of sums, are tested.
enum class Conditions : uint8_t { kEarly, kLate };

/// What the early aggregate computes for the call.
AggregateCall early_part(AggregateCall call, Conditions conditions) {
  if (conditions == Conditions::kEarly) return call;
  if (has_condition(call)) call.args = {ExprPtr(call.args.front()->args[1])};
  call.filter = nullptr;
  return call;
}

/// A place for the early aggregate.
struct Site {
  std::vector<size_t> path;  // Which input to take, from the aggregate's input down.
  std::vector<Assignment> keys;
  double join_cost = 0;    // For each row, of the joins on the path.
  bool is_padded = false;  // Whether an outer join above may put NULLs in its place.
};

class AggregatePusher {
 public:
  AggregatePusher(const PlanPtr& plan, Conditions conditions, const RuleContext& context)
      : plan_(plan),
        aggregate_(*plan->as<Aggregate>()),
        conditions_(conditions),
        context_(context),
        estimator_(context.estimator) {
    keys_ = exprs_of(aggregate_.keys);
    read_later_ = keys_;
    for (const AggregateCall& call : aggregate_.aggregates) {
      AggregateCall partial = early_part(call, conditions);
      partial.column = context.ids.make(call.column.type, call.column.name);
      append(arguments_, partial.args);
      if (call.filter) (partial.filter ? arguments_ : read_later_).push_back(call.filter);
      if (partial.args != call.args) read_later_.push_back(call.args.front()->args[0]);
      partial_columns_.push_back(add_aggregate(partials_, std::move(partial)));
    }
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
    return std::all_of(partials_.begin(), partials_.end(), [&](const AggregateCall& call) {
      return !call.filter && (call.args.empty() || is_null_with(*call.args.front(), ids_of(padded)));
    });
  }

  std::optional<Site> find_site() const {
    std::optional<Site> best;
    double best_ratio = kMaxCostRatio;
    ColumnSet read;
    for (const ExprPtr& expr : read_later_) collect_columns(*expr, read);
    Site site;
    for (PlanPtr node = plan_->input(); node->as<Join>() || node->as<Filter>();) {
      const auto* join = node->as<Join>();
      const std::optional<size_t> side = input_with_arguments(*node);
      if (!side || is_volatile(*node)) break;
      if (join != nullptr && join->type == JoinType::kSingle && *side == 1) break;
      read.merge(node->columns_read());
      site.is_padded = site.is_padded || (join != nullptr && pads_with_nulls(join->type, *side));
      site.path.push_back(*side);
      if (join != nullptr) site.join_cost += kJoin + miss_cost(estimator_.rows(join->right()) * kBuildWidth);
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
    const Exprs keys = exprs_of(site.keys);
    const auto is_exact = [](const ExprPtr& key) { return equal_means_identical(key->type); };
    if (keys.empty() || !std::all_of(keys.begin(), keys.end(), is_exact)) return 1;

    const double joined_rows = estimator_.rows(plan_->input());
    const double num_groups = estimator_.groups(input, keys);
    const double later = grouping_cost(keys_, aggregate_.aggregates.size(), estimator_.rows(plan_)) + site.join_cost;
    // Only a build's filters could spare the early aggregate the rows that the joins drop.
    const bool is_filtered = std::all_of(site.path.begin(), site.path.end(), [](size_t side) { return side == 0; });
    const double early_rows = is_filtered ? std::min(estimator_.rows(input), joined_rows) : estimator_.rows(input);
    return num_groups / estimator_.rows(input) +
           early_rows * grouping_cost(keys, partials_.size(), num_groups) / (joined_rows * later);
  }

  PlanPtr insert(const PlanPtr& node, const Site& site, size_t depth) const {
    if (depth == site.path.size()) return make_aggregate(node, site.keys, partials_);
    std::vector<PlanPtr> inputs = node->inputs;
    inputs[site.path[depth]] = insert(inputs[site.path[depth]], site, depth + 1);
    return node->with_inputs(std::move(inputs));
  }

  AggregateCall merging_call(const AggregateCall& call, ExprPtr partial, bool is_padded) const {
    const AggregateRole role = call.function->role;
    const bool is_late = conditions_ == Conditions::kLate;
    if (role == AggregateRole::kCountRows && is_padded)
      partial = make_coalesce(partial, make_constant(Value::bigint(1)));
    if (is_late && has_condition(call)) {
      const Exprs& choice = call.args.front()->args;
      partial = make_if(choice[0], partial, context_.factory.cast(choice[2], partial->type));
    }
    const char* function = role == AggregateRole::kMin ? "min" : role == AggregateRole::kMax ? "max" : "sum";
    AggregateCall merging = make_aggregate_call(function, {partial}, context_);
    if (is_late) merging.filter = call.filter;
    return merging;
  }

  PlanPtr rebuild(const Site& site) const {
    Aggregate merge = aggregate_;
    std::vector<Assignment> results = pass_on(plan_->output);
    for (size_t i = 0; i < merge.aggregates.size(); ++i) {
      const AggregateCall& call = aggregate_.aggregates[i];
      merge.aggregates[i] = merging_call(call, make_column(partial_columns_[i]), site.is_padded);
      ExprPtr& result = results[position_of(plan_->output, call.column.id)].expr;
      result = context_.factory.cast(make_column(merge.aggregates[i].column), call.column.type);
      if (const Value& empty = call.function->empty_result; !empty.is_null())
        result = make_coalesce(result, make_constant(empty));
    }
    merge.inputs = {insert(plan_->input(), site, 0)};
    return make_project(make_plan(std::move(merge)), std::move(results));
  }

  const PlanPtr& plan_;
  const Aggregate& aggregate_;
  Conditions conditions_;
  const RuleContext& context_;
  Estimator& estimator_;
  Exprs keys_;
  Exprs read_later_;  // By the final aggregate, besides the partial results.
  Exprs arguments_;   // Read by the early one.
  std::vector<AggregateCall> partials_;
  Schema partial_columns_;  // For each of the original calls.
};

/// avg(x) as sum(x) / count(x), for integers, whose sums are exact. Null if there is no such call.
PlanPtr split_averages(const PlanPtr& plan, const RuleContext& context) {
  Aggregate aggregate = *plan->as<Aggregate>();
  std::vector<Assignment> results = pass_on(plan->output);
  bool is_split = false;
  for (const AggregateCall& call : std::exchange(aggregate.aggregates, {})) {
    if (call.function->role != AggregateRole::kAverage || !call.args.front()->type.is_integer() || call.distinct) {
      aggregate.aggregates.push_back(call);
      continue;
    }
    const auto compute = [&](std::string_view function) {
      AggregateCall& part = aggregate.aggregates.emplace_back(make_aggregate_call(function, call.args, context));
      part.filter = call.filter;
      return context.factory.cast(make_column(part.column), TypeId::kDouble);
    };
    results[position_of(plan->output, call.column.id)].expr =
        context.factory.call("/", {compute("sum"), compute("count")});
    is_split = true;
  }
  return is_split ? make_project(make_plan(std::move(aggregate)), std::move(results)) : nullptr;
}

}  // namespace

PlanPtr push_aggregates(const PlanPtr& plan, const RuleContext& context) {
  const auto* aggregate = plan->as<Aggregate>();
  if (aggregate == nullptr || (!plan->input()->as<Join>() && !plan->input()->as<Filter>())) return nullptr;
  if (is_volatile(*plan)) return nullptr;
  if (const PlanPtr split = split_averages(plan, context)) {
    const PlanPtr sums = push_aggregates(split->input(), context);
    return sums ? split->with_input(sums) : nullptr;
  }
  if (!std::all_of(aggregate->aggregates.begin(), aggregate->aggregates.end(), can_split)) return nullptr;
  PlanPtr pushed = AggregatePusher(plan, Conditions::kEarly, context).run();
  return pushed ? pushed : AggregatePusher(plan, Conditions::kLate, context).run();
}

}  // namespace quern::optimizer
