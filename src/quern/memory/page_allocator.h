// memory/page_allocator.h: large blocks, cut from huge-page mappings.
//
// A page fault costs more than most kernels, so freed blocks are merged and reused for any size. When none fits, as
// much free memory is unmapped as is newly mapped, so that reuse does not raise the peak.
// Threads: every method may be called from any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace quern {

class PageAllocator {
 public:
  static constexpr size_t kPageSize = 4096;
  static constexpr size_t kHugePageSize = 2 << 20;

  /// Requires that every block has been freed.
  ~PageAllocator() { trim(0); }

  /// `bytes` is a multiple of kPageSize. Null if the system has no memory.
  void* allocate(size_t bytes);
  void free(void* block, size_t bytes);
  /// Gives whole free huge pages back to the system, until at most `kept_bytes` are free.
  void trim(size_t kept_bytes);
  size_t free_bytes() const;
  /// Whether allocate() would map nothing new.
  bool has_room(size_t bytes) const;

 private:
  void add_free(uintptr_t start, size_t bytes);
  void remove_free(uintptr_t start, size_t bytes);
  void unmap_free(size_t bytes);

  mutable std::mutex mutex_;
  std::map<uintptr_t, size_t> free_by_address_;
  std::set<std::pair<size_t, uintptr_t>> free_by_size_;
  size_t free_bytes_ = 0;
};

}  // namespace quern
