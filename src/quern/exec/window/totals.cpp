#include "quern/exec/window/totals.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "quern/exec/operators/aggregate.h"
#include "quern/exec/operators/batch_transform.h"
#include "quern/exec/operators/ordered_rows.h"
#include "quern/exec/operators/project.h"
#include "quern/plan/whole_partitions.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

std::shared_ptr<const StoredBatches> store(Stream stream, const Window& window, Lowering& lowering) {
  const auto rows = std::make_shared<OrderedRows>(lowering.options(), OrderedRows::next_if_pooled(stream));
  lowering.close(std::move(stream), window, rows);
  return rows->stored();
}

std::shared_ptr<TransformFactory> append_constants(std::shared_ptr<const StoredBatches> one_row) {
  return batch_transform([one_row = std::move(one_row)](const OperatorContext& context) {
    std::vector<VectorPtr> values = one_row->front()->get().columns;
    for (VectorPtr& value : values) value = flatten(value, context.pool);
    return [values = std::move(values)](Batch batch) {
      for (const VectorPtr& value : values) batch.columns.push_back(Vector::constant(value, batch.size));
      return batch;
    };
  });
}

/// As list(DISTINCT x) does in a window. A grouping would sort the values.
bool follows_first_occurrences(const WindowCall& windowed) {
  const AggregateCall& call = windowed.call;
  return call.distinct && call.function->depends_on_order && call.order_by.empty();
}

}  // namespace

bool has_only_totals(const Window& window) {
  return window.partition_by.empty() && aggregates_whole_partitions(window) &&
         std::ranges::none_of(window.calls, follows_first_occurrences);
}

Stream add_totals(Stream input, const Window& window, const Schema& passed, Lowering& lowering) {
  ColumnSet needed = ids_of(passed);
  needed.merge(window.columns_read());
  const Schema kept = columns_among(window.input()->output, needed);
  project(input, window, column_exprs(kept));
  compact(input, window);
  const auto rows = store(std::move(input), window, lowering);
  const auto read = [&](const Schema& columns) {
    std::vector<size_t> positions;
    for (const Column& column : columns) positions.push_back(position_of(kept, column.id));
    return Stream::from(window, read_stored(rows, std::move(positions)), columns);
  };

  Aggregate spec;
  for (const WindowCall& call : window.calls) spec.aggregates.push_back(call.call);
  Stream totals = aggregate_stream(read(kept), window, spec, lowering);
  Schema columns = passed;
  columns.insert(columns.end(), totals.columns.begin(), totals.columns.end());
  Stream output = read(passed);
  output.add(window, append_constants(store(std::move(totals), window, lowering)), std::move(columns));
  return output;
}

}  // namespace quern
