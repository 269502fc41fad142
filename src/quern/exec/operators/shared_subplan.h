// exec/operators/shared_subplan.h: a subplan that runs once and is read many times.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "quern/exec/lowering.h"
#include "quern/exec/operators/stored_batches.h"
#include "quern/plan/set_nodes.h"

namespace quern {

class KeptBuild;  // exec/join/kept_build.h

/// The rows of each subplan that is in scope. They are there once the stages closed so far have run.
class SharedSubplans {
 public:
  /// Makes a source of the columns at `positions`.
  using Read = std::function<std::shared_ptr<SourceFactory>(std::vector<size_t> positions)>;

  std::map<SubplanId, Read> rows;
  /// By join: those that only probe, because a recursion around them has built one side.
  std::map<const PlanNode*, std::shared_ptr<const KeptBuild>> builds;
};

Stream lower_with(const With& with, const Demand& demand, Lowering& lowering);
Stream lower_shared_read(const SharedRead& read, const Demand& demand, Lowering& lowering);

}  // namespace quern
