#include "quern/sql/bind/block.h"

#include <algorithm>

namespace quern::binding {
namespace {

constexpr size_t kMaxGroupingArguments = 63;
constexpr size_t kMaxWindows = 256;  // Each sorts all the columns of those before it.

bool same(const ExprPtr& left, const ExprPtr& right) {
  return left && right ? same_expr(*left, *right) : left == right;
}

bool same(const SortKey& left, const SortKey& right) {
  return left.descending == right.descending && left.nulls_first == right.nulls_first && same(left.expr, right.expr);
}

template <typename Item>
bool same(const std::vector<Item>& left, const std::vector<Item>& right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](const Item& a, const Item& b) { return same(a, b); });
}

bool same(const AggregateCall& left, const AggregateCall& right) {
  return left.function->name == right.function->name && left.distinct == right.distinct &&
         same(left.args, right.args) && same(left.filter, right.filter) && same(left.order_by, right.order_by);
}

ColumnSet columns_of_call(const AggregateCall& call) {
  ColumnSet columns;
  for (const ExprPtr& arg : call.args) collect_columns(*arg, columns);
  for (const SortKey& key : call.order_by) collect_columns(*key.expr, columns);
  if (call.filter) collect_columns(*call.filter, columns);
  return columns;
}

}  // namespace

ExprPtr Block::defer(Deferred deferred) {
  for (const ColumnId id : deferred.reads) {
    if (state_.lambda_parameter_ids.contains(id)) {
      throw Error(ErrorCode::kNotSupported,
                  "a lambda parameter inside a subquery, aggregate, window or unnest is not supported",
                  deferred.offset);
    }
    if (const auto input = deferred_.find(id); input != deferred_.end())
      deferred.level = std::max(deferred.level, input->second.level);
  }
  if (deferred.kind == Kind::kUnnest) ++deferred.level;
  ExprPtr column = make_column(deferred.column);
  deferred_.emplace(column->column.id, std::move(deferred));
  return column;
}

ExprPtr Block::add_aggregate(AggregateCall call, size_t offset) {
  uint64_t hash = call.filter ? call.filter->hash : 0;
  bool is_volatile = false;
  for (const ExprPtr& arg : call.args) {
    hash = hash * 31 + arg->hash;
    is_volatile |= arg->is_volatile;
  }
  for (auto [entry, end] = aggregates_by_hash_.equal_range(hash); entry != end && !is_volatile; ++entry) {
    const AggregateCall& earlier = aggregate_.aggregates[entry->second];
    if (same(earlier, call)) return make_column(earlier.column);
  }
  call.column = state_.make_column(call.function->type, call.function->name);
  aggregates_by_hash_.emplace(hash, aggregate_.aggregates.size());
  aggregate_.aggregates.push_back(call);
  return defer({Kind::kAggregate, offset, columns_of_call(call), call.column});
}

ExprPtr Block::add_window(std::vector<ExprPtr> partition_by, std::vector<SortKey> order_by, WindowCall call,
                          size_t offset) {
  call.call.column = call.function ? state_.make_column(call.function->type, call.function->name)
                                   : state_.make_column(call.call.function->type, call.call.function->name);
  Window window;
  window.partition_by = std::move(partition_by);
  window.order_by = std::move(order_by);
  window.calls = {call};
  ExprPtr column = defer({Kind::kWindow, offset, window.columns_read(), call.call.column});
  const auto alike = std::find_if(windows_.begin(), windows_.end(), [&](const Window& other) {
    return same(other.partition_by, window.partition_by) && same(other.order_by, window.order_by);
  });
  if (alike == windows_.end()) {
    if (windows_.size() == kMaxWindows)
      fail_at(offset, "a SELECT has more than {} different partitions and orders of windows", kMaxWindows);
    windows_.push_back(std::move(window));
  } else {
    alike->calls.push_back(std::move(call));
  }
  return column;
}

ExprPtr Block::add_unnest(ExprPtr list, size_t offset) {
  if (list->type == TypeId::kNull) list = make_constant(Value::null(Type::list(TypeId::kNull)));
  for (const auto& [id, earlier] : deferred_) {
    if (earlier.kind == Kind::kUnnest && !list->is_volatile && same(earlier.expr, list))
      return make_column(earlier.column);
  }
  return defer({Kind::kUnnest, offset, columns_of(*list), state_.make_column(list->type.element(), "unnest"), list});
}

ExprPtr Block::add_subquery(Join join, const Column& result, size_t offset) {
  ColumnSet reads = outer_columns(*join.inputs.back());
  join.for_each_expression([&](const ExprPtr& expr) { collect_columns(*expr, reads); });
  for (const Column& column : join.inputs.back()->output) reads.erase(column.id);
  return defer({Kind::kSubquery, offset, std::move(reads), result, nullptr, std::make_shared<Join>(std::move(join))});
}

ExprPtr Block::add_computed(ExprPtr expr, size_t offset) {
  return defer({Kind::kComputed, offset, columns_of(*expr), state_.make_column(expr->type, "computed"), expr});
}

std::optional<size_t> Block::find_key(const Expr& expr) const {
  for (auto [entry, end] = keys_by_hash_.equal_range(expr.hash); entry != end; ++entry) {
    if (same_expr(*aggregate_.keys[entry->second].expr, expr)) return entry->second;
  }
  return std::nullopt;
}

size_t Block::add_key(const ExprPtr& expr) {
  if (const std::optional<size_t> position = find_key(*expr)) return *position;
  keys_by_hash_.emplace(expr->hash, aggregate_.keys.size());
  aggregate_.keys.push_back(
      {state_.make_column(expr->type, expr->is_column() ? expr->column.name : "group_key"), expr});
  return aggregate_.keys.size() - 1;
}

void Block::set_grouping_sets(std::vector<std::vector<size_t>> sets) {
  is_grouped_ = true;
  if (sets.size() <= 1) return;
  for (std::vector<size_t>& set : sets) {
    std::sort(set.begin(), set.end());
    set.erase(std::unique(set.begin(), set.end()), set.end());
  }
  aggregate_.grouping_sets = std::move(sets);
  aggregate_.set_index = state_.make_column(TypeId::kInteger, "grouping_set");
}

ExprPtr Block::grouping(const std::vector<ExprPtr>& args, size_t offset) {
  if (args.empty() || args.size() > kMaxGroupingArguments)
    fail_at(offset, "GROUPING takes 1 to {} arguments", kMaxGroupingArguments);
  std::vector<size_t> keys;
  for (const ExprPtr& arg : args) {
    const std::optional<size_t> key = find_key(*arg);
    if (!key) fail_at(offset, "the arguments of GROUPING must be keys of GROUP BY");
    keys.push_back(*key);
  }
  if (aggregate_.grouping_sets.empty()) return make_constant(Value::bigint(0));
  const ExprPtr set_index = defer({Kind::kAggregate, offset, {}, aggregate_.set_index});
  std::vector<ExprPtr> cases;
  int32_t position = 0;
  for (const std::vector<size_t>& set : aggregate_.grouping_sets) {
    int64_t mask = 0;
    for (const size_t key : keys) mask = mask * 2 + (std::binary_search(set.begin(), set.end(), key) ? 0 : 1);
    cases.push_back(state_.factory().call(Role::kEqual, {set_index, make_constant(Value::integer(position++))}));
    cases.push_back(make_constant(Value::bigint(mask)));
  }
  cases.erase(cases.end() - 2);  // The last set is the ELSE.
  return state_.factory().case_when(std::move(cases));
}

/// `columns`, with all that the deferred ones among them read.
ColumnSet Block::closure(ColumnSet columns) const {
  std::vector<ColumnId> stack(columns.begin(), columns.end());
  while (!stack.empty()) {
    const auto deferred = deferred_.find(stack.back());
    stack.pop_back();
    if (deferred == deferred_.end()) continue;
    for (const ColumnId id : deferred->second.reads) {
      if (columns.insert(id).second) stack.push_back(id);
    }
  }
  return columns;
}

bool Block::is_pending(const Expr& expr) const {
  const ColumnSet columns = columns_of(expr);
  return std::any_of(columns.begin(), columns.end(), [&](ColumnId id) { return defines(id); });
}

std::vector<ExprPtr> Block::take_pending(std::vector<ExprPtr>& terms) const {
  std::vector<ExprPtr> pending;
  for (const ExprPtr& term : std::exchange(terms, {})) (is_pending(*term) ? pending : terms).push_back(term);
  return pending;
}

bool Block::needs_groups(const Expr& expr) const {
  const ColumnSet columns = closure(columns_of(expr));
  return std::any_of(columns.begin(), columns.end(),
                     [&](ColumnId id) { return defines(id) && deferred_.at(id).kind <= Kind::kWindow; });
}

ColumnSet Block::inputs_of(const Expr& expr) const {
  ColumnSet columns = closure(columns_of(expr));
  std::erase_if(columns, [&](ColumnId id) { return defines(id); });
  return columns;
}

/// The arguments of `expr`. In an AND or OR, which is flat, a run of terms that is a key is replaced by the key's
/// column.
std::vector<ExprPtr> Block::with_junction_keys(const Expr& expr) const {
  std::vector<ExprPtr> args = expr.args;
  if (expr.kind != ExprKind::kAnd && expr.kind != ExprKind::kOr) return args;
  for (const auto& [column, key] : aggregate_.keys) {
    if (key->kind != expr.kind) continue;
    const auto run = std::search(args.begin(), args.end(), key->args.begin(), key->args.end(),
                                 [](const ExprPtr& a, const ExprPtr& b) { return same(a, b); });
    if (run == args.end()) continue;
    *run = make_column(column);
    args.erase(run + 1, run + std::ssize(key->args));
  }
  return args;
}

ExprPtr Block::over_keys(const ExprPtr& expr) const {
  if (!expr->reads_columns && !expr->is_volatile) return expr;
  if (const std::optional<size_t> key = find_key(*expr)) return make_column(key_column(*key));
  if (expr->is_column() && ungrouped_.contains(expr->column.id)) {
    const auto use = uses_.find(expr->column.id);
    throw Error(ErrorCode::kBinder,
                fmt::format("column \"{0}\" must appear in GROUP BY or inside an aggregate such as any_value({0})",
                            expr->column.name),
                use == uses_.end() ? std::nullopt : std::optional(use->second));
  }
  std::vector<ExprPtr> args;
  args.reserve(expr->args.size());
  for (const ExprPtr& arg : with_junction_keys(*expr)) args.push_back(over_keys(arg));
  return args == expr->args ? expr : with_args(expr, std::move(args));
}

PlanPtr Block::over_keys(const PlanPtr& plan) const {
  std::vector<PlanPtr> inputs;
  inputs.reserve(plan->inputs.size());
  for (const PlanPtr& input : plan->inputs) inputs.push_back(over_keys(input));
  return plan->with_inputs(std::move(inputs))->with_expressions([&](ExprPtr& expr) { expr = over_keys(expr); });
}

ExprPtr Block::prepare(const ExprPtr& expr, PlanPtr& plan, std::string_view clause) {
  ExprPtr result = ungrouped_.empty() ? expr : over_keys(expr);
  if (!deferred_.empty()) provide(columns_of(*result), plan, clause);
  return result;
}

void Block::provide(const ColumnSet& columns, PlanPtr& plan, std::string_view clause) {
  for (const ColumnId id : closure(columns)) {
    auto entry = deferred_.extract(id);
    if (entry) plan = state_.check_height(attach(std::move(entry.mapped()), std::move(plan), clause));
  }
}

PlanPtr Block::attach(Deferred deferred, PlanPtr plan, std::string_view clause) {
  if (deferred.kind < Kind::kSubquery) {
    constexpr const char* kNames[] = {"an aggregate", "a window function", "unnest"};
    constexpr const char* kFilters[] = {"HAVING", "QUALIFY", "a query around this one"};
    const auto kind = static_cast<size_t>(deferred.kind);
    const bool is_filter = clause == "WHERE" || clause == "HAVING";
    fail_at(deferred.offset, "{} cannot be used in {}{}", kNames[kind], clause,
            is_filter ? fmt::format(". Test it in {}", kFilters[kind]) : "");
  }
  if (deferred.kind == Kind::kComputed) {
    std::vector<Assignment> assignments = pass_on(plan->output);
    assignments.push_back({deferred.column, ungrouped_.empty() ? deferred.expr : over_keys(deferred.expr)});
    return make_project(std::move(plan), std::move(assignments));
  }
  Join& join = *deferred.join;
  PlanPtr right = join.inputs.back();
  if (!ungrouped_.empty() && !deferred.reads.empty()) {
    right = over_keys(right);
    join.edit_expressions([&](ExprPtr& expr) { expr = over_keys(expr); });
  }
  join.is_dependent = reads_any(outer_columns(*right), plan->output);
  join.inputs = {std::move(plan), std::move(right)};
  return make_plan(std::move(join));
}

PlanPtr Block::filter(PlanPtr plan, const ExprPtr& predicate, std::string_view clause) {
  std::vector<ExprPtr> terms = conjuncts(ungrouped_.empty() ? predicate : over_keys(predicate));
  const std::vector<ExprPtr> pending = take_pending(terms);
  if (!terms.empty()) plan = make_filter(std::move(plan), make_and(std::move(terms)));
  for (const ExprPtr& term : pending) {
    provide(columns_of(*term), plan, clause);
    plan = make_filter(std::move(plan), term);
  }
  return plan;
}

template <typename Node>
Node Block::prepared(Node node, PlanPtr plan, std::string_view clause) {
  node.edit_expressions([&](ExprPtr& expr) { expr = prepare(expr, plan, clause); });
  node.inputs = {std::move(plan)};
  return node;
}

PlanPtr Block::plan_aggregates(PlanPtr plan) {
  if (!aggregates()) return plan;
  ColumnSet key_columns;
  for (const Assignment& key : aggregate_.keys) collect_columns(*key.expr, key_columns);
  plan = unnest(closure(std::move(key_columns)), std::move(plan), "GROUP BY");
  for (const Assignment& key : aggregate_.keys) prepare(key.expr, plan, "GROUP BY");
  Aggregate node = prepared(aggregate_, std::move(plan), "another aggregate");
  ungrouped_ = ids_of(node.input()->output);
  std::erase_if(deferred_, [](const auto& entry) { return entry.second.kind == Kind::kAggregate; });
  if (node.keys.empty() && node.aggregates.empty() && node.grouping_sets.empty()) {
    // Something must be computed for the one row to exist.
    auto count = state_.factory().aggregate("count_star", {});
    node.aggregates.push_back({state_.make_column(count.function->type, "count"), count.function});
  }
  return make_plan(std::move(node));
}

PlanPtr Block::plan_windows(PlanPtr plan) {
  for (const Window& window : windows_)
    plan = state_.check_height(make_plan(prepared(window, std::move(plan), "a window function")));
  std::erase_if(deferred_, [](const auto& entry) { return entry.second.kind == Kind::kWindow; });
  return plan;
}

PlanPtr Block::plan_unnests(PlanPtr plan) {
  ColumnSet columns;
  for (const auto& [id, deferred] : deferred_) columns.insert(id);
  return unnest(columns, std::move(plan), "unnest");
}

/// Plans the unnests among `columns`. Those of one level advance together.
PlanPtr Block::unnest(const ColumnSet& columns, PlanPtr plan, std::string_view clause) {
  std::map<size_t, Unnest> levels;
  for (const auto& [id, deferred] : deferred_) {
    if (deferred.kind == Kind::kUnnest && columns.contains(id))
      levels[deferred.level].lists.push_back({deferred.column, deferred.expr});
  }
  for (auto& [level, node] : levels) {
    for (const Assignment& list : node.lists) deferred_.erase(list.column.id);
    plan = state_.check_height(make_plan(prepared(std::move(node), std::move(plan), clause)));
  }
  return plan;
}

PlanPtr with_row_number(PlanPtr plan, std::vector<ExprPtr> partition_by, std::vector<SortKey> order_by,
                        StatementState& state) {
  Window window;
  window.inputs = {std::move(plan)};
  window.partition_by = std::move(partition_by);
  window.order_by = std::move(order_by);
  const auto function = state.factory().window("row_number", {}).function;
  window.calls.push_back({.call = {.column = state.make_column(function->type, "row_number")}, .function = function});
  return make_plan(std::move(window));
}

PlanPtr project(PlanPtr plan, const std::vector<ExprPtr>& exprs, const std::vector<std::string>& names,
                StatementState& state) {
  std::vector<Assignment> assignments;
  assignments.reserve(exprs.size());
  for (size_t i = 0; i < exprs.size(); ++i) {
    // Outside its SELECT, a literal is a column of a fixed type.
    assignments.push_back({state.make_column(exprs[i]->type, names[i]),
                           exprs[i]->is_literal ? make_constant(exprs[i]->value) : exprs[i]});
  }
  return make_project(std::move(plan), std::move(assignments));
}

PlanPtr distinct_rows(PlanPtr plan, StatementState& state) {
  std::vector<Assignment> keys;
  for (const Column& column : plan->output)
    keys.push_back({state.make_column(column.type, column.name), make_column(column)});
  return make_aggregate(std::move(plan), std::move(keys), {});
}

}  // namespace quern::binding
