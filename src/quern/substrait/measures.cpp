// Calls of aggregate and window functions.
#include <algorithm>
#include <utility>

#include "quern/substrait/importer.h"

namespace quern::substrait {
namespace {

constexpr std::string_view kAggregateNames =
    " any_value approx_count_distinct approx_distinct=approx_count_distinct array_agg=list avg bit_and bit_or bit_xor"
    " bool_and bool_or corr count covar_pop covar_samp first_value=first last_value=last max median min mode product"
    " regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy std_dev=stddev_samp"
    " stddev=stddev_samp stddev_pop string_agg sum sum0=sum var=var_samp var_pop variance=var_samp ";

constexpr std::string_view kWindowNames =
    " cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number ";

FrameBound parse_bound(const Message& bound, bool is_start) {
  enum { kPreceding = 1, kFollowing, kCurrentRow, kUnbounded, kOffset = 1, kOffsetValue };
  using Kind = FrameBound::Kind;
  const uint32_t kind = bound.kind();
  if (kind == 0 || kind == kUnbounded) return {is_start ? Kind::kUnboundedPreceding : Kind::kUnboundedFollowing};
  if (kind == kCurrentRow) return {Kind::kCurrentRow};
  if (kind > kUnbounded || bound.child(kind).has(kOffsetValue)) unsupported("window bound that is not a number");
  const int64_t offset = bound.child(kind).integer(kOffset);
  if (offset < 0) invalid("a window has a negative offset");
  return {kind == kPreceding ? Kind::kPreceding : Kind::kFollowing, make_constant(Value::bigint(offset))};
}

/// Turns the distances of a RANGE frame into the values at its edges.
void set_range_edges(WindowFrame& frame, std::vector<SortKey>& order_by, const ExprFactory& factory) {
  for (FrameBound* bound : {&frame.start, &frame.end}) {
    if (!bound->offset) continue;
    if (order_by.size() != 1) invalid("a range with an offset needs exactly one sort key");
    SortKey& key = order_by[0];
    const bool subtracts = (bound->kind == FrameBound::Kind::kPreceding) != key.descending;
    bound->offset = factory.call(subtracts ? Role::kSubtract : Role::kAdd, {key.expr, bound->offset});
  }
  if (!frame.start.offset && !frame.end.offset) return;
  const Type type = (frame.start.offset ? frame.start.offset : frame.end.offset)->type;
  for (ExprPtr* value : {&order_by[0].expr, &frame.start.offset, &frame.end.offset}) {
    if (*value) *value = factory.cast(*value, type);
  }
}

bool has_same_rows(const Window& left, const Window& right) {
  return std::ranges::equal(left.partition_by, right.partition_by,
                            [](const ExprPtr& a, const ExprPtr& b) { return same_expr(*a, *b); }) &&
         std::ranges::equal(left.order_by, right.order_by, [](const SortKey& a, const SortKey& b) {
           return a.descending == b.descending && a.nulls_first == b.nulls_first && same_expr(*a.expr, *b.expr);
         });
}

/// On top of the plan, or in the window that is there already.
PlanPtr add_window(Window window, const PlanPtr& plan) {
  const auto* top = plan->as<Window>();
  const ColumnSet reads = window.columns_read();
  const auto is_read = [&](const WindowCall& call) { return reads.contains(call.call.column.id); };
  const bool merges = top != nullptr && has_same_rows(*top, window) && std::ranges::none_of(top->calls, is_read);
  if (merges) window.calls.insert(window.calls.begin(), top->calls.begin(), top->calls.end());
  window.inputs = {merges ? top->input() : plan};
  return make_plan(std::move(window));
}

}  // namespace

AggregateCall Importer::aggregate_call(Call& call, int64_t phase, int64_t invocation) {
  enum { kInitialToResult = 3, kDistinct = 2 };
  if (phase != 0 && phase != kInitialToResult) unsupported("aggregation phase other than INITIAL_TO_RESULT");
  std::string name(look_up(kAggregateNames, call.name));
  if (name.empty()) unsupported("aggregate function {}", call.name);
  if (call.says("POPULATION") && name.ends_with("_samp")) name.replace(name.size() - 4, 4, "pop");
  const bool is_distinct = invocation == kDistinct;
  const bool counts_constant = call.args.size() == 1 && call.args[0]->is_constant() && !call.args[0]->value.is_null();
  if (name == "count" && (call.args.empty() || counts_constant) && !is_distinct) {
    name = "count_star";
    call.args.clear();
  }
  auto [function, args] = factory_.aggregate(name, call.args);
  return {ids_.make(function->type, name), function, std::move(args), is_distinct && !function->ignores_duplicates};
}

ExprPtr Importer::aggregate_value(Call call, const std::function<ExprPtr(Call)>& add) {
  const Type input = call.args.size() == 1 ? call.args[0]->type : Type();
  if (!call.type && declarations_.is_from_datafusion) {  // Which leaves out the types of aggregates.
    const auto longer = [](int digits) { return std::min(digits + 4, kMaxDecimalDigits); };
    if (call.name == "avg" && input == TypeId::kDecimal)
      call.type = Type::decimal(longer(input.precision()), longer(input.scale()));
    if (call.name == "sum" && input.is_integer()) call.type = input.is_unsigned() ? TypeId::kUBigInt : TypeId::kBigInt;
  }
  if (call.name == "avg" && input.is_exact_number() && call.type && *call.type == TypeId::kDecimal) {
    const ExprPtr total = add({.name = "sum", .args = {reuse(call.args[0])}});
    return exact_quotient(total, add({.name = "count", .args = call.args}), *call.type);
  }
  const ExprPtr value = add(call);
  return as_declared(call.name == "sum0" ? factory_.coalesce({value, make_literal(Value::integer(0))}) : value, call);
}

ExprPtr Importer::add_measure(const Message& measure, Aggregate& node, Scope& scope) {
  enum { kFunction = 1, kFilter };
  enum { kSorts = 3, kPhase, kInvocation = 6 };
  const Message function = measure.child(kFunction);
  Call call = parse_call(function, {.old_args = 2, .type = 5, .args = 7, .options = 8}, scope);
  if (call.name == "grouping") {
    std::vector<size_t> keys;
    for (const ExprPtr& arg : call.args) {
      const auto key =
          std::ranges::find_if(node.keys, [&](const Assignment& each) { return same_expr(*each.expr, *arg); });
      if (key == node.keys.end()) invalid("an argument of grouping is not a grouping expression");
      keys.push_back(key - node.keys.begin());
    }
    return factory_.cast(absent_keys(node, keys), call.type.value_or(TypeId::kInteger));
  }
  const ExprPtr filter = measure.has(kFilter) ? condition(measure.child(kFilter), scope) : nullptr;
  return aggregate_value(call, [&](Call part) {
    AggregateCall resolved = aggregate_call(part, function.integer(kPhase), function.integer(kInvocation));
    resolved.filter = filter;
    if (resolved.function->depends_on_order) resolved.order_by = sort_keys(function.children(kSorts), scope);
    return make_column(node.aggregates.emplace_back(std::move(resolved)).column);
  });
}

ExprPtr Importer::window_call(const Message& function, const std::vector<Message>& partitions,
                              const std::vector<Message>& sorts, Scope& scope) {
  enum { kUpperBound = 4, kLowerBound, kPhase, kInvocation = 10, kBoundsType = 12, kRows = 1 };
  if (!scope.plan) unsupported("window function in a fetch, a virtual table or the condition of a join");
  Call call = parse_call(function, {.old_args = 8, .type = 7, .args = 9, .options = 11}, scope);
  Window window;
  window.partition_by = expressions(partitions, scope);
  window.order_by = sort_keys(sorts, scope);
  const bool counts_rows = function.integer(kBoundsType) == kRows;
  WindowFrame frame{counts_rows ? WindowFrame::Unit::kRows : WindowFrame::Unit::kRange,
                    parse_bound(function.child(kLowerBound), true), parse_bound(function.child(kUpperBound), false)};
  if (!counts_rows) {
    for (const SortKey& key : window.order_by) reuse(key.expr);
    set_range_edges(frame, window.order_by, factory_);
  }
  ExprPtr value = aggregate_value(std::move(call), [&](Call part) {
    WindowCall& resolved = window.calls.emplace_back(WindowCall{.frame = frame});
    if (look_up(kWindowNames, part.name).empty()) {
      resolved.call = aggregate_call(part, function.integer(kPhase), function.integer(kInvocation));
    } else {
      auto [own, args] = factory_.window(part.name, part.args);
      resolved.call = {.column = ids_.make(own->type, part.name), .args = std::move(args)};
      resolved.function = own;
    }
    return make_column(resolved.call.column);
  });
  scope.plan = check_height(add_window(std::move(window), scope.plan));
  return value;
}

}  // namespace quern::substrait
