#include "quern/optimizer/fragments/cutter.h"

#include <algorithm>
#include <utility>

#include "quern/optimizer/properties.h"
#include "quern/plan/staged_aggregate_nodes.h"

namespace quern {
namespace optimizer {
namespace {

using Place = Piece::Place;

/// A partial aggregate pays if there are at most this many groups for each row.
constexpr double kGroupsWorthPartial = 0.5;
/// Rows that have been gathered are sent on only if they are this many times more than few, as that takes two stages.
constexpr double kRowsWorthResending = 8;

Partitioning partitioning_above(const Partitioning& below, const std::vector<Assignment>& assignments) {
  Partitioning above(below.size());
  for (size_t key = 0; key < below.size(); ++key) {
    for (const auto& [column, expr] : assignments) {
      if (expr->is_column() && below[key].contains(expr->column.id)) above[key].insert(column.id);
    }
  }
  return above;
}

/// Follows the keys that the piece is divided by through a node that gives only these columns.
void rename_keys(Piece& piece, const std::vector<Assignment>& assignments) {
  piece.partitioning = partitioning_above(piece.partitioning, assignments);
  for (Clustering& clustering : piece.clusterings)
    clustering.columns = partitioning_above({clustering.columns}, assignments).front();
  std::erase_if(piece.clusterings, [](const Clustering& clustering) { return clustering.columns.empty(); });
}

void add_equal_columns(const Join& join, std::vector<Clustering>& clusterings) {
  if (join.type != JoinType::kInner || clusterings.empty()) return;
  for (const JoinKey& key : split_conditions(join).keys) {
    if (!key.left->is_column() || !key.right->is_column() || key.left->type != key.right->type) continue;
    for (Clustering& clustering : clusterings) {
      if (clustering.columns.contains(key.left->column.id)) clustering.columns.insert(key.right->column.id);
    }
  }
}

/// The keys that no grouping set replaces by NULL.
std::vector<Assignment> common_keys(const Aggregate& aggregate) {
  std::vector<Assignment> keys = aggregate.keys;
  const ColumnSet common = keys_in_every_set(aggregate);
  std::erase_if(keys, [&](const Assignment& key) { return !common.contains(key.column.id); });
  return keys;
}

/// Tasks finish in any order, so states must not depend on one.
bool can_take_two_steps(const Aggregate& aggregate) {
  return std::ranges::all_of(aggregate.aggregates, [](const AggregateCall& call) {
    return has_mergeable_states(call) &&
           (!call.function->depends_on_order || call.function->role == AggregateRole::kAnyValue);
  });
}

bool ignores_duplicate_rows(const Aggregate& aggregate) {
  return !is_volatile(aggregate) && std::ranges::all_of(aggregate.aggregates, [](const AggregateCall& call) {
    return (call.distinct || call.function->ignores_duplicates) && !call.function->depends_on_order;
  });
}

}  // namespace

std::optional<std::vector<size_t>> find_partitioning(const Partitioning& partitioning, const Exprs& exprs) {
  std::vector<size_t> positions;
  for (const ColumnSet& key : partitioning) {
    const auto found = std::ranges::find_if(
        exprs, [&](const ExprPtr& expr) { return expr->is_column() && key.contains(expr->column.id); });
    if (found == exprs.end()) return std::nullopt;
    positions.push_back(found - exprs.begin());
  }
  return positions.empty() ? std::nullopt : std::optional(positions);
}

Cutter::Cutter(const PlanPtr& plan, ColumnIds& ids, const ExprFactory& factory, const CutOptions& options)
    : plan_(plan), ids_(ids), options_(options), estimator_(factory, false), stages_(*plan, ids, factory, options) {
  for_each_node(*plan, [&](const PlanNode& node) {
    if (const auto* with = node.as<With>()) estimator_.define(with->id, with->input());
  });
}

std::vector<Fragment> Cutter::cut() {
  if (stages_.total_bytes() <= options_.local_bytes || !may_spread(*plan_)) return {{plan_}};
  const Need need{ids_of(plan_->output), true};
  Piece piece = cut(plan_, need);
  if (!options_.may_spread_result) piece = gather(std::move(piece), need, rows(plan_));
  piece.plan = keep_columns(piece.plan, plan_->output);
  return stages_.finish(piece);
}

double Cutter::rows(const PlanPtr& plan) {
  return plan->estimated_rows ? *plan->estimated_rows : estimator_.rows(plan);
}

bool Cutter::may_spread(const PlanNode& plan) const {
  if (const auto* scan = plan.as<Scan>()) return stages_.is_large(*scan);
  if (const auto* read = plan.as<SharedRead>())
    return subplans_.contains(read->id) && stages_.is_spread(subplans_.at(read->id).first);
  return !plan.as<Recursive>() &&
         std::ranges::any_of(plan.inputs, [&](const PlanPtr& input) { return may_spread(*input); });
}

Piece Cutter::cut_input(const PlanPtr& plan, size_t input, const Need& need) {
  return cut(plan->inputs[input], need_of_input(*plan, input, need));
}

Piece Cutter::cut(const PlanPtr& plan, const Need& need) {
  if (!may_spread(*plan)) return keep_whole(plan);
  if (plan->as<Scan>()) return stages_.divide(plan);
  if (const auto* read = plan->as<SharedRead>()) return cut_shared_read(*read);
  if (plan->as<With>()) return cut_with(plan, need);
  if (plan->as<UnionAll>()) return cut_union(plan, need);
  if (plan->as<Join>() || plan->as<AsOfJoin>()) return cut_join(plan, need);
  if (plan->inputs.size() != 1) fail(ErrorCode::kNotSupported, "A plan with a {} cannot be cut", plan->name());

  const Need below = need_of_input(*plan, 0, need);
  Piece input = cut(plan->input(), below);
  if (input.is_spread() && stages_.can_travel(*plan)) {
    if (plan->as<Filter>() || plan->as<Project>() || plan->as<Unnest>()) return put_over(plan, {std::move(input)});
    if (plan->as<Aggregate>()) return cut_aggregate(plan, std::move(input), below);
    if (plan->as<Sort>() || plan->as<TopN>() || plan->as<Limit>()) return cut_order(plan, std::move(input), below);
    if (const auto* window = plan->as<Window>())
      return put_over(plan, {bring_together(std::move(input), below, rows(plan->input()), window->partition_by)});
  }
  return put_over(plan, {gather(std::move(input), below, rows(plan->input()))});
}

Piece Cutter::put_over(const PlanPtr& node, std::vector<Piece> inputs) const {
  Piece piece = inputs.front();
  std::vector<PlanPtr> plans;
  for (Piece& input : inputs) {
    plans.push_back(input.plan);
    piece.place = std::max(piece.place, input.place);
    piece.has_task_for_each_partition |= input.has_task_for_each_partition;
    piece.filters_applied.merge(input.filters_applied);
  }
  piece.plan = node->with_inputs(std::move(plans));
  const bool is_cheap = node->estimated_rows.value_or(0) <= static_cast<double>(options_.small_rows);
  if (piece.place == Place::kAnywhere && !(is_cheap && gives_same_rows(*node) && stages_.can_travel(*node)))
    piece.place = Place::kCoordinator;
  if (const auto* project = node->as<Project>()) rename_keys(piece, project->assignments);
  if (const auto* join = node->as<Join>()) add_equal_columns(*join, piece.clusterings);
  const auto* merging = node->as<FinalAggregate>();
  if (const Aggregate* aggregate = merging != nullptr ? &merging->grouping : node->as<Aggregate>())
    rename_keys(piece, common_keys(*aggregate));
  return piece;
}

Piece Cutter::gather(Piece piece, const Need& need, double num_rows) {
  if (!piece.is_spread()) return piece;
  if (const PlanPtr scan = stages_.as_bare_scan(piece)) return {scan};
  return stages_.read_all(stages_.send(std::move(piece), need, num_rows));
}

bool Cutter::keep_together(Piece& piece, double num_rows, const Exprs& keys) {
  if (find_partitioning(piece.partitioning, keys)) return true;
  if (num_rows <= static_cast<double>(options_.small_rows)) return false;
  const std::optional<Clustering> clustering = stages_.find_clustering(piece, keys);
  if (clustering) stages_.divide_by(piece, *clustering);
  return clustering.has_value();
}

Piece Cutter::bring_together(Piece piece, const Need& need, double num_rows, Exprs keys) {
  std::erase_if(keys, [](const ExprPtr& key) { return key->is_volatile || !key->reads_columns; });
  if (keys.empty()) return gather(std::move(piece), need, num_rows);
  if (keep_together(piece, num_rows, keys)) return piece;
  const bool hashes = num_rows > static_cast<double>(options_.small_rows);
  Sent sent = stages_.send(std::move(piece), need, num_rows, hashes ? keys : Exprs());
  if (sent.size.rows <= (hashes ? 1 : kRowsWorthResending) * static_cast<double>(options_.small_rows))
    return stages_.read_all(sent);
  if (!hashes) sent = stages_.send(stages_.read_spread(sent), need, sent.size.rows, keys);
  return stages_.read_spread(sent);
}

/// The subplans that it reads from outside are received first, so that a recursion can read them in each round.
Piece Cutter::keep_whole(const PlanPtr& plan) {
  Piece piece{plan, Place::kAnywhere};
  std::set<SubplanId> received;
  for_each_node(*plan, [&](const PlanNode& node) {
    const auto* scan = node.as<Scan>();
    if (!gives_same_rows(node) || !stages_.can_travel(node) || node.as<Recursive>() ||
        node.estimated_rows.value_or(0) > static_cast<double>(options_.small_rows) ||
        (scan != nullptr && !stages_.is_divisible(*scan))) {
      piece.place = Place::kCoordinator;
    }
    const auto* read = node.as<SharedRead>();
    if (read == nullptr || !subplans_.contains(read->id) || !received.insert(read->id).second) return;
    const auto& [sent, columns] = subplans_.at(read->id);
    const Piece subplan = stages_.read_all(sent);
    piece.plan = make_with(read->id, "received", keep_columns(subplan.plan, columns), piece.plan);
    piece.place = std::max(piece.place, subplan.place);
  });
  return piece;
}

Piece Cutter::cut_shared_read(const SharedRead& read) const {
  const auto& [sent, columns] = subplans_.at(read.id);
  Piece piece = stages_.read_spread(sent);
  std::vector<Assignment> renamed;
  for (size_t i = 0; i < read.columns.size(); ++i)
    renamed.push_back({read.columns[i], make_column(columns[read.positions[i]])});
  const PlanPtr project = make_project(piece.plan, std::move(renamed));
  return put_over(project, {std::move(piece)});
}

Piece Cutter::cut_with(const PlanPtr& plan, const Need& need) {
  const PlanPtr& subplan = plan->input();
  const Need below = need_of_input(*plan, 0, need);
  subplans_[plan->as<With>()->id] = {stages_.send_in_ranges(cut(subplan, below), below, rows(subplan)),
                                     subplan->output};
  return cut_input(plan, 1, need);
}

/// Each task takes its share of every input, which mixes their order.
Piece Cutter::cut_union(const PlanPtr& plan, const Need& need) {
  std::vector<Piece> inputs;
  for (size_t i = 0; i < plan->inputs.size(); ++i) inputs.push_back(cut_input(plan, i, need));
  const bool spreads = !need.is_in_order && std::ranges::any_of(inputs, &Piece::is_spread);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Need below = need_of_input(*plan, i, need);
    const double num_rows = rows(plan->inputs[i]);
    if (!spreads) inputs[i] = gather(std::move(inputs[i]), below, num_rows);
    if (spreads && !inputs[i].is_spread()) inputs[i] = stages_.read_spread(stages_.send(inputs[i], below, num_rows));
    inputs[i].plan = keep_columns(inputs[i].plan, plan->inputs[i]->output);
    inputs[i].forget_keys();
  }
  return put_over(plan, std::move(inputs));
}

Piece Cutter::cut_order(const PlanPtr& plan, Piece input, const Need& below) {
  double num_rows = rows(plan->input());
  const auto* limit = plan->as<Limit>();
  const auto* sort = plan->as<Sort>();
  if (const PlanPtr scan = limit != nullptr ? stages_.as_bare_scan(input, true) : nullptr)
    return put_over(plan, {{scan}});
  if (limit != nullptr && limit->count && *limit->count <= UINT64_MAX - limit->offset) {
    input.plan = make_limit(input.plan, *limit->count + limit->offset, 0);
  } else if (limit == nullptr && !is_volatile(*plan)) {
    input.plan = plan->with_input(input.plan);
    if (sort != nullptr)
      return stages_.read_all(stages_.send(std::move(input), {below.columns, true}, num_rows), sort->keys);
  }
  num_rows = std::min(num_rows, rows(plan) * static_cast<double>(options_.num_workers));
  return put_over(plan, {gather(std::move(input), below, num_rows)});
}

Piece Cutter::cut_aggregate(const PlanPtr& plan, Piece input, const Need& below) {
  const Aggregate& aggregate = *plan->as<Aggregate>();
  const Exprs keys = exprs_of(common_keys(aggregate));
  if (keep_together(input, rows(plan), keys)) return put_over(plan, {std::move(input)});
  const double input_rows = rows(plan->input());
  const bool reduces = keys.empty() || rows(plan) <= kGroupsWorthPartial * input_rows;
  if (reduces && can_take_two_steps(aggregate)) {
    const PlanPtr partial = make_partial_aggregate(*plan->with_input(input.plan)->as<Aggregate>(), ids_);
    const PlanPtr merging = make_final_aggregate(partial, *partial->as<PartialAggregate>());
    input.plan = partial;
    input.forget_keys();
    Need states{ids_of(partial->output)};
    for (const KeyFilter& filter : below.filters) {
      for (const auto& [column, expr] : aggregate.keys) {
        if (expr->is_column() && expr->column.id == filter.column)
          states.filters.push_back({column.id, filter.keys, filter.bytes});
      }
    }
    const Exprs all_keys = exprs_of(merging->as<FinalAggregate>()->grouping.keys);
    return put_over(merging, {bring_together(std::move(input), states, rows(plan), all_keys)});
  }
  Schema read = input.plan->output;
  std::erase_if(read, [&](const Column& column) { return !below.columns.contains(column.id); });
  const auto stands_for_equals = [](const Column& column) { return equal_means_identical(column.type); };
  if (!read.empty() && !aggregate.aggregates.empty() && ignores_duplicate_rows(aggregate) &&
      std::ranges::all_of(read, stands_for_equals)) {
    input.plan = make_aggregate(input.plan, pass_on(read), {});
  }
  return put_over(plan, {bring_together(std::move(input), below, input_rows, keys)});
}

}  // namespace optimizer

std::vector<Fragment> cut_into_fragments(const PlanPtr& plan, ColumnIds& ids, const ExprFactory& factory,
                                         const CutOptions& options) {
  if (options.num_workers == 0 || !options.format)
    fail(ErrorCode::kInvalidInput, "cutting a plan needs at least one worker, and a format for pages");
  return optimizer::Cutter(plan, ids, factory, options).cut();
}

}  // namespace quern
