#include "quern/exec/window/window_layout.h"

#include <algorithm>
#include <utility>

#include "quern/exec/operators/project.h"
#include "quern/expr/frequency_statistic.h"
#include "quern/expr/order_statistic.h"
#include "quern/expr/state/ordered.h"
#include "quern/expr/window_kernel.h"

namespace quern {
namespace {

using Kind = FrameBound::Kind;

/// Calls visit(expr, column) for each input of a call.
template <typename Visit>
void for_each_input(const Window& window, CallLayout& layout, Visit visit) {
  const WindowCall& call = *layout.call;
  const ExprPtr& filter = call.call.filter;
  const auto visit_guarded = [&](const ExprPtr& expr) {
    const ExprPtr null = make_constant(Value::null(expr->type));
    const bool is_guarded = filter && expr->can_fail;
    layout.args.push_back(visit(
        is_guarded ? make_expr({.kind = ExprKind::kCase, .type = expr->type, .args = {filter, expr, null}}) : expr));
  };
  for (const SortKey& key : call.call.order_by) visit_guarded(key.expr);
  for (const ExprPtr& arg : call.call.args) visit_guarded(arg);
  if (filter) layout.filter = visit(filter);
  if (call.frame.start.offset) layout.start_offset = visit(call.frame.start.offset);
  if (call.frame.end.offset) layout.end_offset = visit(call.frame.end.offset);
  if (call.frame.unit == WindowFrame::Unit::kRange && (layout.start_offset || layout.end_offset))
    layout.range_key = visit(window.order_by.at(0).expr);
}

/// Without an order all rows of a partition are peers, so the current row's peers reach to its edges.
std::vector<WindowCall> with_plain_frames(const Window& window) {
  std::vector<WindowCall> calls = window.calls;
  for (WindowCall& call : calls) {
    if (!window.order_by.empty() || call.frame.unit == WindowFrame::Unit::kRows) continue;
    if (call.frame.start.kind == Kind::kCurrentRow) call.frame.start.kind = Kind::kUnboundedPreceding;
    if (call.frame.end.kind == Kind::kCurrentRow) call.frame.end.kind = Kind::kUnboundedFollowing;
  }
  return calls;
}

bool starts_with_partition(const WindowFrame& frame) {
  return frame.start.kind == Kind::kUnboundedPreceding && frame.exclude == WindowFrame::Exclude::kNothing;
}

bool is_steady(const FrameBound& bound, WindowFrame::Unit unit) {
  const Expr* edge = bound.offset.get();
  if (edge == nullptr || edge->is_constant()) return true;
  while (edge->role() == Role::kCast) edge = edge->args[0].get();
  const bool is_shift = edge->role() == Role::kAdd || edge->role() == Role::kSubtract;
  if (unit != WindowFrame::Unit::kRange || !is_shift || !edge->args[1]->is_constant()) return false;
  const Value& distance = edge->args[1]->value;
  if (distance.type() != TypeId::kInterval || distance.is_null()) return true;
  // Months differ in length, and so do the days of a zone.
  return distance.as<Interval>().months == 0 &&
         (distance.as<Interval>().days == 0 || edge->type != TypeId::kTimestampTz);
}

bool uses_peers(const WindowFrame& frame) {
  return frame.exclude == WindowFrame::Exclude::kGroup || frame.exclude == WindowFrame::Exclude::kTies ||
         (frame.unit != WindowFrame::Unit::kRows && !spans_partition(frame));
}

FrameMethod method_for_distinct(const WindowCall& call, const Accumulator& accumulator) {
  if (accumulator.keeps_rows()) return FrameMethod::kDistinctRows;
  if (starts_with_partition(call.frame)) return FrameMethod::kTree;
  const AggregateFunction& function = *call.call.function;
  if (function.role == AggregateRole::kCount && moves_steadily(call.frame)) return FrameMethod::kSlidingDistinctCounts;
  if (function.role == AggregateRole::kCount && call.frame.exclude == WindowFrame::Exclude::kNothing)
    return FrameMethod::kDistinctCounts;
  const std::vector<Type> states = accumulator.state_types();
  const bool is_nested = std::any_of(states.begin(), states.end(), [](const Type& type) { return type.is_nested(); });
  const bool is_ordered = function.depends_on_order || !call.call.order_by.empty();
  return is_nested || is_ordered ? FrameMethod::kDistinctRows : FrameMethod::kDistinctStates;
}

FrameMethod method_for(const WindowCall& call, const Accumulator& accumulator) {
  const auto* frequencies = dynamic_cast<const FrequencyStatistic*>(&accumulator);
  if (spans_partition(call.frame))
    return accumulator.keeps_rows() || frequencies != nullptr ? FrameMethod::kWholeFrames : FrameMethod::kTree;
  if (frequencies != nullptr && frequencies->kind() == FrequencyStatistic::Kind::kMode) return FrameMethod::kMode;
  if (frequencies != nullptr && frequencies->kind() == FrequencyStatistic::Kind::kEntropy) return FrameMethod::kEntropy;
  constexpr uint64_t kFewRows = 32;  // Reading so many is quicker than searching an index.
  const bool is_narrow = max_frame_size(call.frame) <= kFewRows && !needs_distinct(call.call);
  if (!is_narrow && dynamic_cast<const OrderStatistic*>(&accumulator) != nullptr) {
    if (needs_distinct(call.call)) return FrameMethod::kDistinctRanks;
    return moves_steadily(call.frame) ? FrameMethod::kSlidingRanks : FrameMethod::kRanks;
  }
  if (needs_distinct(call.call)) return method_for_distinct(call, accumulator);
  return accumulator.keeps_rows() ? FrameMethod::kWholeFrames : FrameMethod::kTree;
}

void choose_method(CallLayout& layout, const OperatorContext& context) {
  const AggregateCall& call = layout.call->call;
  layout.method = method_for(*layout.call, *make_accumulator(call, context));
  layout.counts_first_occurrences = needs_distinct(call) && !layout.uses_index();
  if ((layout.method != FrameMethod::kTree || needs_distinct(call)) && call.function->ignores_nulls &&
      !call.args.empty())
    layout.not_null = layout.args[call.order_by.size()];
}

}  // namespace

std::pair<WindowLayout, SortLayout> lay_out_window(const Window& window, const Schema& passed, Stream& stream) {
  WindowLayout layout{.window = &window, .num_passed = passed.size()};
  layout.plain_calls = std::make_shared<const std::vector<WindowCall>>(with_plain_frames(window));
  std::vector<ExprPtr> stored = column_exprs(passed);
  std::vector<size_t> columns;  // Of each input that is not a constant, in turn.
  for (const WindowCall& call : *layout.plain_calls) {
    if (call.function && !call.call.order_by.empty())
      fail(ErrorCode::kNotSupported, "ORDER BY among the arguments of {} is not supported", call.function->name);
    CallLayout draft{&call};
    for_each_input(window, draft, [&](const ExprPtr& expr) -> size_t {
      if (expr->is_constant()) return 0;
      const auto is_same = [&](const ExprPtr& other) { return !expr->is_volatile && same_expr(*other, *expr); };
      columns.push_back(std::find_if(stored.begin(), stored.end(), is_same) - stored.begin());
      if (columns.back() == stored.size()) stored.push_back(expr);
      return 0;
    });
  }
  layout.num_stored = stored.size();
  for (auto column = columns.begin(); const WindowCall& call : *layout.plain_calls) {
    for_each_input(window, layout.calls.emplace_back(CallLayout{&call}), [&](const ExprPtr& expr) {
      if (!expr->is_constant()) return *column++;
      layout.constants.push_back(expr->value);
      return layout.num_stored + layout.constants.size() - 1;
    });
  }

  std::vector<SortKey> keys;
  for (const ExprPtr& key : window.partition_by) keys.push_back({key});
  keys.insert(keys.end(), window.order_by.begin(), window.order_by.end());
  SortLayout sort_layout = prepare_sort(stream, window, std::move(stored), keys);
  sort_layout.num_group_keys = window.partition_by.size();
  for (size_t i = 0; i < keys.size(); ++i)
    (i < window.partition_by.size() ? layout.partition_columns : layout.order_columns)
        .push_back(sort_layout.keys[i].column);
  return {std::move(layout), std::move(sort_layout)};
}

void choose_methods(WindowLayout& layout, const OperatorContext& context) {
  bool needs_peers = false;
  for (CallLayout& call : layout.calls) {
    if (const auto& function = call.call->function) {
      const std::unique_ptr<WindowKernel> kernel = function->make_kernel(context.pool);
      call.uses_frame = kernel->uses_frame();
      needs_peers |= kernel->uses_peers();
      if (call.call->ignore_nulls && !call.args.empty()) call.not_null = call.args[0];
    } else {
      choose_method(call, context);
    }
    needs_peers |= call.uses_frame && uses_peers(call.call->frame);
  }
  if (needs_peers && !layout.order_columns.empty()) layout.peer_mark = WindowLayout::kPartitionMark + 1;
  for (size_t mark = layout.peer_mark; CallLayout & call : layout.calls) {
    if (call.filter || call.not_null) call.counted_mark = ++mark;
  }
}

std::unique_ptr<Accumulator> make_accumulator(const AggregateCall& call, const OperatorContext& context) {
  if (call.order_by.empty()) return call.function->make_accumulator(context.options.eval, context.pool);
  std::vector<Type> types;
  std::vector<Direction> directions;
  for (const SortKey& key : call.order_by) {
    types.push_back(key.expr->type);
    directions.push_back({key.descending, key.nulls_first});
  }
  for (const ExprPtr& arg : call.args) types.push_back(arg->type);
  return make_ordered_accumulator(*call.function, std::move(types), std::move(directions), context.options.eval,
                                  context.pool);
}

bool needs_distinct(const AggregateCall& call) { return call.distinct && !call.function->ignores_duplicates; }

bool spans_partition(const WindowFrame& frame) {
  return starts_with_partition(frame) && frame.end.kind == Kind::kUnboundedFollowing;
}

bool moves_steadily(const WindowFrame& frame) {
  return is_steady(frame.start, frame.unit) && is_steady(frame.end, frame.unit);
}

uint64_t max_frame_size(const WindowFrame& frame) {
  uint64_t size = 1;
  for (const FrameBound& bound : {frame.start, frame.end}) {
    if (frame.unit != WindowFrame::Unit::kRows) return UINT64_MAX;
    if (bound.kind == Kind::kCurrentRow) continue;
    if (!bound.offset || !bound.offset->is_constant() || bound.offset->value.is_null()) return UINT64_MAX;
    size += std::abs(std::clamp<int64_t>(bound.offset->value.as<int64_t>(), -int64_t{UINT32_MAX}, UINT32_MAX));
  }
  return size;
}

}  // namespace quern
