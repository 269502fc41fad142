// exec/join/kept_build.h: a build that many pipelines probe, such as the rounds of a recursion.
//
// It gives up where another would spill, and long before, since it holds its memory while all of them run.
#pragma once

#include <atomic>
#include <memory>

#include "quern/exec/join/probe.h"

namespace quern {

class KeptBuild final : public SinkFactory {
 public:
  /// `side` is the input of the join that it takes.
  KeptBuild(size_t side, std::shared_ptr<const JoinBuildSpec> spec, size_t threads);

  std::unique_ptr<Sink> make(const OperatorContext& context) override;
  bool is_satisfied() const override { return is_too_large_; }
  std::optional<Phase> next_phase(const OperatorContext& context) override;

  size_t side() const { return side_; }
  /// Whether its stage has run, and it has all rows.
  bool is_ready() const { return is_ready_; }
  const JoinBuild& build() const { return *build_; }

 private:
  class Input;

  size_t side_;
  std::optional<JoinBuild> build_;
  std::atomic<bool> is_too_large_ = false;
  bool is_ready_ = false;
};

/// The build must be ready by the time that a driver starts.
std::shared_ptr<TransformFactory> probe_kept(std::shared_ptr<const KeptBuild> kept, JoinProbeSpec spec);

}  // namespace quern
