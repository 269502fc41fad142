#include "quern/exec/operators/window.h"

#include <algorithm>
#include <utility>

#include "quern/exec/window/rank_filter.h"
#include "quern/exec/window/totals.h"
#include "quern/exec/window/window_source.h"

namespace quern {
namespace {

/// Only a filter on a partition key drops whole partitions, and so changes no other row.
std::vector<SidewaysFilter> filters_on_partitions(const Window& window, std::vector<SidewaysFilter> filters) {
  std::erase_if(filters, [&](const SidewaysFilter& filter) {
    return std::none_of(window.partition_by.begin(), window.partition_by.end(),
                        [&](const ExprPtr& key) { return key->is_column() && key->column.id == filter.column; });
  });
  return filters;
}

}  // namespace

Stream lower_window(const Window& window, const Demand& demand, Lowering& lowering) {
  Demand below{demand.columns, filters_on_partitions(window, demand.filters)};
  below.columns.merge(window.columns_read());
  Stream stream = lowering.lower(*window.input(), below);

  Schema columns = columns_among(window.input()->output, demand.columns);
  if (has_only_totals(window)) return add_totals(std::move(stream), window, columns, lowering);
  auto [layout, sort_layout] = lay_out_window(window, columns, stream);
  for (const WindowCall& call : window.calls) columns.push_back(call.call.column);

  const auto sorted = std::make_shared<SortedRows>(sort_layout);
  lowering.close(std::move(stream), window, with_rank_filter(sorted, window, sort_layout));
  return Stream::from(window, make_window_source(std::move(layout), sorted), std::move(columns));
}

}  // namespace quern
