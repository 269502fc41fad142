// exec/aggregate/merger.h: turns partitions of a grouping into its output, within a given amount of memory.
//
// A part that is too large is split by other bits of the hashes, and its pieces are merged in turn. If most of it is
// one group whose states grow with its rows, that group is read in passes instead (expr/state/holistic.h). Threads: one
// at a time. Lifetime: the grouping and the context outlive it.
#pragma once

#include <optional>
#include <vector>

#include "quern/exec/aggregate/holdings.h"
#include "quern/exec/operator.h"

namespace quern {

class GroupMerger {
 public:
  GroupMerger(const Grouping& grouping, size_t work_bytes, const OperatorContext& context);

  /// Requires that next() has given all of the part before.
  void start(GroupPart part) { waiting_.push_back({std::move(part), 0}); }
  /// As Source::next.
  std::optional<Batch> next();

 private:
  struct Waiting {
    GroupPart part;
    int level;                  // Of the partitions that it came from.
    bool may_be_large = false;  // Whether a few groups outgrew the table that it was split from.
  };

  Batch open_next_part();
  void merge_some();
  Batch give_some();
  void start_splitting(size_t needed_bytes);
  void split_some();
  void end_splitting();
  std::optional<Batch> find_dominant_key() const;
  Batch finish_large_group(const Batch& key);
  bool can_split() const;

  const Grouping& grouping_;
  size_t work_bytes_;
  size_t batch_size_;
  const OperatorContext& context_;
  MemoryPool& pool_;
  std::vector<Waiting> waiting_;
  std::optional<Waiting> current_;
  std::unique_ptr<Groups> table_;
  std::optional<size_t> num_given_;      // Set while the table's groups are being given.
  bool had_large_groups_ = false;        // In the table that is being split.
  std::optional<GroupHoldings> pieces_;  // Set while the current part is being split.
};

}  // namespace quern
