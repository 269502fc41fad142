// exec/join/steps.h: builds the Phases that follow a join's build, from serial steps and loops over its rows.
//
// Steps run in the order in which they were added. Those that a running step adds come straight after it, so a
// constructor can queue its own work. Work too small to share runs without a trip through the scheduler.
#pragma once

#include <functional>
#include <optional>

#include "quern/exec/phases.h"

namespace quern {

class JoinSteps {
 public:
  static constexpr size_t kChunkRows = 2048;
  static constexpr size_t kJobRows = 32 * kChunkRows;

  explicit JoinSteps(size_t threads) : threads_(threads) {}

  size_t threads() const { return threads_; }
  /// Whether the chunks of so many rows may run side by side.
  bool is_shared(size_t num_rows) const { return threads_ > 1 && num_rows > kJobRows; }

  void then(std::function<void(MemoryPool&)> step);
  void for_each_job(size_t num_jobs, std::function<void(size_t job, const OperatorContext&)> run);
  /// Runs the phases that `next` gives, until it gives none.
  void repeat(Phases::Series next) { added_.add_series(std::move(next)); }
  /// Covers the rows with a job for each kJobRows.
  void for_each_stretch(size_t num_rows, std::function<void(size_t begin, size_t end, MemoryPool&)> run);
  /// Covers the rows with chunks of at most kChunkRows.
  void for_each_chunk(size_t num_rows, std::function<void(size_t begin, size_t count, MemoryPool&)> run);

  /// Runs steps up to the next one that is worth sharing, and returns that.
  std::optional<Phase> next_phase(const OperatorContext& context);

 private:
  size_t threads_;
  Phases added_;  // Before the first step, or by the one that is running.
  std::optional<Phases> running_;
};

}  // namespace quern
