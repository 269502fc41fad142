#include "quern/memory/page_allocator.h"

#include <sys/mman.h>

#include <algorithm>
#include <vector>

#include "quern/base/integers.h"

namespace quern {
namespace {

constexpr size_t kHugePageSize = PageAllocator::kHugePageSize;

void* to_pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }  // NOLINT(performance-no-int-to-ptr)

/// Returns 0 on failure.
uintptr_t map_huge_pages(size_t bytes) {
  const size_t padded = bytes + kHugePageSize;
  void* mapping = mmap(nullptr, padded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return 0;
  // Mappings grow downwards, so keeping the upper end leaves them adjacent, and their free blocks can merge.
  const auto begin = reinterpret_cast<uintptr_t>(mapping);
  const uintptr_t start = begin / kHugePageSize * kHugePageSize + kHugePageSize;
  munmap(mapping, start - begin);
  if (start + bytes < begin + padded) munmap(to_pointer(start + bytes), begin + padded - start - bytes);
#ifdef MADV_HUGEPAGE
  madvise(to_pointer(start), bytes, MADV_HUGEPAGE);
#endif
  return start;
}

}  // namespace

void* PageAllocator::allocate(size_t bytes) {
  const std::lock_guard lock(mutex_);
  uintptr_t start = 0;
  size_t available = 0;
  if (const auto best = free_by_size_.lower_bound({bytes, 0}); best != free_by_size_.end()) {
    std::tie(available, start) = *best;
    remove_free(start, available);
  } else {
    available = round_up(bytes, kHugePageSize);
    if (bytes > kHugePageSize) unmap_free(available);
    start = map_huge_pages(available);
    if (start == 0) return nullptr;
  }
  if (available > bytes) add_free(start + bytes, available - bytes);
  return to_pointer(start);
}

void PageAllocator::free(void* block, size_t bytes) {
  const std::lock_guard lock(mutex_);
  add_free(reinterpret_cast<uintptr_t>(block), bytes);
}

void PageAllocator::trim(size_t kept_bytes) {
  const std::lock_guard lock(mutex_);
  if (free_bytes_ > kept_bytes) unmap_free(free_bytes_ - kept_bytes);
}

size_t PageAllocator::free_bytes() const {
  const std::lock_guard lock(mutex_);
  return free_bytes_;
}

bool PageAllocator::has_room(size_t bytes) const {
  const std::lock_guard lock(mutex_);
  return !free_by_size_.empty() && free_by_size_.rbegin()->first >= bytes;
}

void PageAllocator::add_free(uintptr_t start, size_t bytes) {
  if (const auto after = free_by_address_.find(start + bytes); after != free_by_address_.end()) {
    bytes += after->second;
    remove_free(after->first, after->second);
  }
  if (const auto next = free_by_address_.lower_bound(start); next != free_by_address_.begin()) {
    const auto [before, before_bytes] = *std::prev(next);
    if (before + before_bytes == start) {
      remove_free(before, before_bytes);
      start = before;
      bytes += before_bytes;
    }
  }
  free_by_address_.emplace(start, bytes);
  free_by_size_.emplace(bytes, start);
  free_bytes_ += bytes;
}

void PageAllocator::remove_free(uintptr_t start, size_t bytes) {
  free_by_address_.erase(start);
  free_by_size_.erase({bytes, start});
  free_bytes_ -= bytes;
}

void PageAllocator::unmap_free(size_t bytes) {
  const std::vector candidates(free_by_size_.lower_bound({kHugePageSize, 0}), free_by_size_.end());
  size_t wanted = round_up(bytes, kHugePageSize);
  for (const auto& [size, start] : candidates) {
    const uintptr_t first = round_up<uintptr_t>(start, kHugePageSize);
    const size_t whole = std::min(wanted, (start + size - first) / kHugePageSize * kHugePageSize);
    if (whole == 0) continue;
    remove_free(start, size);
    munmap(to_pointer(first), whole);
    if (first > start) add_free(start, first - start);
    if (first + whole < start + size) add_free(first + whole, start + size - first - whole);
    wanted -= whole;
  }
}

}  // namespace quern
