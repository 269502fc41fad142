// exec/stage.h: one step of a task. Stages run one after another, each on all workers.
#pragma once

#include <functional>
#include <vector>

#include "quern/exec/lowering.h"

namespace quern {

/// Either the pipelines that feed one sink, followed by the sink's phases, or a call that lowers more stages.
struct Stage {
  std::vector<Branch> branches;  // The next to run is last, so that each can be dropped when it has run.
  Charged<SinkFactory> sink;
  std::function<void(std::vector<Stage>& stages)> lower_more;
};

}  // namespace quern
