#include "quern/memory/arena.h"

#include <algorithm>

namespace quern {

void Arena::add_chunk(size_t min_bytes) {
  constexpr size_t kFirstChunk = 4 << 10;
  constexpr size_t kMaxDoublings = 8;
  constexpr size_t kOverhead = MemoryPool::kAlignment + Buffer::kPadding;  // Keeps the block's size round.
  const size_t usual = (kFirstChunk << std::min(chunks_.size(), kMaxDoublings)) - kOverhead;
  chunks_.push_back(Buffer::allocate(std::max(usual, min_bytes), *pool_));
}

}  // namespace quern
