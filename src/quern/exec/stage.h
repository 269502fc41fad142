// exec/stage.h: one step of a task. Stages run one after another, each on all workers.
#pragma once

#include <vector>

#include "quern/exec/lowering.h"

namespace quern {

/// The pipelines that feed one sink, followed by the sink's phases.
struct Stage {
  std::vector<Branch> branches;  // The next to run is last, so that each can be dropped when it has run.
  Charged<SinkFactory> sink;
  uint64_t next_sequence = 0;  // Of the sink's morsels.
};

/// A source whose pipeline runs in rounds, with other stages between them. It is started anew for each round.
class RepeatedSourceFactory : public SourceFactory {
 public:
  /// Adds the stages that make the rows of the next round. Adding none ends the pipeline.
  virtual void lower_next_round(std::vector<Stage>& stages) = 0;
};

}  // namespace quern
