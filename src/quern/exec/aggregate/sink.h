// exec/aggregate/sink.h: feeds one stream to several groupings.
//
// A driver has a part of its own of each (exec/aggregate/local.h). When memory runs short, it frees its
// largest holding, a step at a time. A driver of a later pipeline goes on with the parts of one that has finished.
#pragma once

#include <memory>
#include <vector>

#include "quern/exec/aggregate/store.h"

namespace quern {

struct GroupingInput {
  /// Stands for a UBIGINT that rises with the position of the row in the stream.
  static constexpr size_t kOrdinal = ~size_t{0};

  std::vector<size_t> columns;  // For each column of the grouping's rows, its position in the stream.
  std::shared_ptr<GroupStore> store;
};

/// With `reads_own_node`, the stream comes from groupings of the same plan node, which need room to merge.
std::shared_ptr<SinkFactory> make_aggregate_sink(std::vector<GroupingInput> inputs, bool reads_own_node);

}  // namespace quern
