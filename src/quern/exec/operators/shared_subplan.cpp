#include "quern/exec/operators/shared_subplan.h"

#include <functional>
#include <utility>

#include "quern/exec/operators/filter.h"
#include "quern/exec/operators/ordered_rows.h"
#include "quern/exec/operators/project.h"

namespace quern {

Stream lower_with(const With& with, const Demand& demand, Lowering& lowering) {
  const PlanNode& subplan = *with.inputs[0];
  Stream stream = lower_exactly(subplan, subplan.output, with, lowering);
  compact(stream, with);
  const auto rows = std::make_shared<OrderedRows>(lowering.options(), OrderedRows::next_if_pooled(stream));
  lowering.close(std::move(stream), with, rows);
  lowering.subplans()->rows[with.id] = std::bind_front(read_stored, rows->stored());
  Stream body = lowering.lower(*with.inputs[1], demand);
  lowering.subplans()->rows.erase(with.id);  // So that the rows go with their last reader.
  return body;
}

Stream lower_shared_read(const SharedRead& read, const Demand& demand, Lowering& lowering) {
  const auto found = lowering.subplans()->rows.find(read.id);
  QUERN_CHECK(found != lowering.subplans()->rows.end());
  Schema columns;
  std::vector<size_t> positions;
  for (size_t i = 0; i < read.columns.size(); ++i) {
    if (!demand.columns.contains(read.columns[i].id)) continue;
    columns.push_back(read.columns[i]);
    positions.push_back(read.positions[i]);
  }
  Stream stream = Stream::from(read, found->second(std::move(positions)), std::move(columns));
  add_sideways_filters(stream, read, demand.filters);
  return stream;
}

}  // namespace quern
