// exec/aggregate/choice.h: picks the groups for a LIMIT without an order, so that few others are ever made.
//
// They are those whose keys have the lowest hashes. The bound on the hashes only falls, so a group that is within the
// last bound has had all its rows.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "quern/exec/lowering.h"

namespace quern {

class GroupChoice {
 public:
  static constexpr size_t kMaxGroups = 4096;

  /// It chooses at least that many groups, from 1 to kMaxGroups, or else all.
  explicit GroupChoice(size_t num_groups) : num_groups_(num_groups) {}

  /// Drops rows of groups that are not chosen, though not all of them. `keys` are positions in the stream.
  void thin_rows(Stream& rows, const PlanNode& node, std::vector<size_t> keys) const;
  /// Drops the groups that are not chosen. Their keys come first.
  void keep_chosen(Stream& groups, const PlanNode& node, size_t num_keys) const;

 private:
  size_t num_groups_;
  std::shared_ptr<std::atomic<uint64_t>> bound_ = std::make_shared<std::atomic<uint64_t>>(UINT64_MAX);
};

}  // namespace quern
