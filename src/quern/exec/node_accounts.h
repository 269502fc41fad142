// exec/node_accounts.h: the memory, rows, time and counters of each plan node in one task.
//
// Threads: NodeAccounts may be used from any thread; a Meter from one at a time.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <vector>

#include "quern/exec/operator.h"
#include "quern/exec/task.h"

namespace quern {

class NodeAccounts {
 public:
  NodeAccounts(const ExecOptions& options, MemoryPoolPtr task_pool)
      : options_(options), task_pool_(std::move(task_pool)) {}

  NodeProfile profile(const PlanNode& node) const;

  /// What one operator or job of a node runs with. It adds its figures to the node's when it is destroyed.
  class Meter {
   public:
    /// Each driver has its own `slot`, and with it its own pool under the node.
    Meter(NodeAccounts& accounts, const PlanNode& node, size_t slot);
    Meter(const Meter&) = delete;
    ~Meter();

    const OperatorContext& context() const { return context_; }
    void add_rows(size_t rows) { rows_ += rows; }

    /// Returns what `call` returns, and times it if the task is profiled.
    template <typename Call>
    decltype(auto) time(Call&& call) {
      const Stopwatch stopwatch{context_.options.profile ? &elapsed_ : nullptr};
      return call();
    }

   private:
    using Clock = std::chrono::steady_clock;
    struct Stopwatch {
      Clock::duration* total;
      Clock::time_point start = total != nullptr ? Clock::now() : Clock::time_point();
      ~Stopwatch() {
        if (total != nullptr) *total += Clock::now() - start;
      }
    };

    NodeAccounts& accounts_;
    const PlanNode& node_;
    OperatorContext context_;
    uint64_t rows_ = 0;
    Clock::duration elapsed_{};
  };

  /// Frees the blocks that the pools keep for reuse, which would otherwise stay as long as any result does.
  void stop_caching();

 private:
  struct Account {
    MemoryPoolPtr pool;
    std::vector<MemoryPoolPtr> slots;
    NodeProfile profile;
  };

  MemoryPool& pool_for(const PlanNode& node, size_t slot);

  const ExecOptions& options_;
  MemoryPoolPtr task_pool_;
  mutable std::mutex mutex_;
  std::map<const PlanNode*, Account> accounts_;
};

}  // namespace quern
