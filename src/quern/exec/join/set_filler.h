// exec/join/set_filler.h: adds keys to a set (exec/join/sets.h) on all workers.
//
// Workers that write to one small set take its cache lines from each other, so there each fills a copy of its own.
// Threads: add() may run side by side. Lifetime: the set must outlive the steps.
#pragma once

#include <map>
#include <mutex>

#include "quern/exec/join/keys.h"
#include "quern/exec/join/sets.h"
#include "quern/exec/join/steps.h"

namespace quern {

class SetFiller {
 public:
  SetFiller(KeySet& set, size_t num_keys, size_t threads);

  /// Adds the steps that clear the set.
  void start(JoinSteps& steps);
  /// As KeySet::add. `pool` is the worker's.
  size_t add(std::span<const uint64_t> keys, MemoryPool& pool);
  /// The same for the rows [begin, end).
  size_t add(size_t begin, size_t end, const EncodeRows& encode, MemoryPool& pool);
  /// Adds the steps after which the set has all keys.
  static void finish(const std::shared_ptr<SetFiller>& filler, JoinSteps& steps);

 private:
  uint64_t* words_for(MemoryPool& pool);

  KeySet& set_;
  bool is_shared_;
  std::mutex mutex_;
  const MemoryPool* first_worker_ = nullptr;  // It needs no copy.
  std::map<const MemoryPool*, Buffer> copies_;
  bool has_copies_;
};

}  // namespace quern
