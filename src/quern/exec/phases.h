// exec/phases.h: a long piece of work as a queue of phases, for all workers to share or for one to step through.
//
// Each phase is made only when the one before is done, so it can depend on what that found.
// Threads: one at a time calls it; the jobs of a phase may run side by side.
#pragma once

#include <functional>
#include <list>
#include <optional>

#include "quern/exec/operator.h"

namespace quern {

class Phases {
 public:
  /// Asked again and again, until nullopt.
  using Series = std::function<std::optional<Phase>(const OperatorContext&)>;

  void add_series(Series series) { queue_.push_back(std::move(series)); }
  void add(std::function<Phase(const OperatorContext&)> make);
  /// Something short to do between two phases.
  void add_action(std::function<void(const OperatorContext&)> action);
  /// Phases that are known only when their turn comes.
  void add_later(std::function<Phases(const OperatorContext&)> make);

  /// It has at least one job. Nullopt at the end.
  std::optional<Phase> next(const OperatorContext& context);
  /// Runs the next job on this thread. False if there was none.
  bool step(const OperatorContext& context);
  /// Runs all jobs on this thread, and checks for cancel between them.
  void run(const OperatorContext& context);

 private:
  std::list<Series> queue_;
  Phase current_;
  size_t next_job_ = 0;
};

}  // namespace quern
