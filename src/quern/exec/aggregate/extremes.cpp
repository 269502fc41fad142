#include "quern/exec/aggregate/extremes.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "quern/exec/operators/batch_transform.h"
#include "quern/exec/operators/cutoff.h"
#include "quern/exec/operators/scan.h"
#include "quern/expr/state/order_images.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

struct Extreme {
  WantedEnd end;
  std::shared_ptr<Cutoff> cutoff;
  size_t position = 0;        // In the stream.
  int64_t image = INT64_MAX;  // Of the best value that one driver has seen.

  void observe(const Batch& batch, MemoryPool& pool) {
    const VectorPtr flat = flatten(batch.columns[position], pool);
    int64_t least = image;
    for (const int64_t each : images_with_null_last<int64_t>(*flat, end.is_greatest, pool))
      least = std::min(least, each);
    if (std::exchange(image, least) == least) return;
    cutoff->tighten(
        from_order_images(flat->type(), std::span<const int64_t>(&image, 1), end.is_greatest, pool)->value_at(0));
  }
};

/// Floats are left out, since -0.0 and 0.0 tie in a filter but not in an extreme.
bool is_extreme_of_column(const AggregateCall& call) {
  const AggregateRole role = call.function->role;
  return (role == AggregateRole::kMin || role == AggregateRole::kMax) && !call.filter && call.args.size() == 1 &&
         call.args[0]->is_column() && has_order_image(call.args[0]->type) && !call.args[0]->type.is_floating();
}

}  // namespace

std::optional<Stream> lower_input_of_extremes(const PlanNode& node, const Aggregate& spec, const Demand& demand,
                                              Lowering& lowering) {
  constexpr size_t kMaxCalls = 8;  // With more, few parts lose on all.
  const Scan* scan = node.input()->as<Scan>();
  if (scan == nullptr || !is_ranked(*scan, lowering) || !spec.keys.empty() || spec.aggregates.size() > kMaxCalls ||
      !std::ranges::all_of(spec.aggregates, is_extreme_of_column))
    return std::nullopt;

  std::vector<Extreme> extremes;
  std::vector<SidewaysFilter> filters;
  for (const AggregateCall& call : spec.aggregates) {
    const WantedEnd end{call.args[0]->column.id, call.function->role == AggregateRole::kMax, true};
    if (!demand.columns.contains(end.column)) continue;
    const auto cutoff = std::make_shared<Cutoff>(Cutoff::Options{.descending = end.is_greatest, .passes_ties = false});
    extremes.push_back({end, cutoff});
    filters.push_back({end.column, cutoff->filter()});
  }
  Stream stream = lower_scan_for_any(*scan, demand, filters, std::nullopt, lowering);
  for (Extreme& extreme : extremes) {
    extreme.position = position_of(stream.columns, extreme.end.column);
    Branch lead = lower_scan_for_any(*scan, demand, filters, extreme.end, lowering).branches.front();
    lead.source.node = &node;  // It is no part of the scan's rows, nor of the query's progress.
    stream.branches.insert(stream.branches.begin(), std::move(lead));
  }
  const auto make_observer = [extremes](const OperatorContext& context) {
    return [own = extremes, &pool = context.pool](Batch batch) mutable {
      for (Extreme& extreme : own) extreme.observe(batch, pool);
      return batch;
    };
  };
  stream.add(node, batch_transform(make_observer), stream.columns);
  return stream;
}

}  // namespace quern
