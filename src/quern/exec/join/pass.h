// exec/join/pass.h: one build of a join, and the probes of it.
//
// A left row that the build's overflow may match is written out, to meet that part in a later pass.
// Threads: probes may be made, and may run, side by side.
#pragma once

#include "quern/exec/join/probe.h"

namespace quern {

class JoinPass {
 public:
  /// With a slice, the build has no overflow.
  JoinPass(std::shared_ptr<const JoinProbeSpec> spec, std::shared_ptr<JoinBuild> build, JoinSlice slice = {},
           std::optional<bool> has_null_member = {});

  const std::shared_ptr<const JoinProbeSpec>& spec() const { return spec_; }
  const std::shared_ptr<JoinBuild>& build() const { return build_; }
  /// The rest requires a finished build.
  bool drops_everything() const;
  std::unique_ptr<Transform> make_probe(const OperatorContext& context);

  /// Whether the rows that its build kept are but one slice of those that a left row may match.
  bool is_first_slice() const;
  /// For IN with a build that is partitioned by the member: whether any right row has a NULL there.
  std::optional<bool> has_null_member() const;
  /// After the last probe: the left rows for each part of the overflow, or for the next slice. Perhaps no lists at all.
  std::vector<SpilledBatches> take_deferred(const OperatorContext& context);

 private:
  class Router;

  void defer(const Batch& batch, const uint32_t* parts, MemoryPool& pool);

  std::shared_ptr<const JoinProbeSpec> spec_;
  std::shared_ptr<JoinBuild> build_;
  JoinSlice slice_;
  std::optional<bool> has_null_member_;
  std::mutex mutex_;
  std::map<const MemoryPool*, SpillWriter> writers_;  // One for each driver, kept from one pipeline to the next.
};

}  // namespace quern
