// memory/kept_bytes.h: bytes that arrive once, such as those of a pipe or a download, kept to be read at any offset.
//
// All but the last block are spilled, or stay in the pool if nothing may spill. Failures are those of SpillBlock.
// Threads: any number may read while none appends.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "quern/memory/memory_pool.h"
#include "quern/memory/spill_block.h"

namespace quern {

class KeptBytes {
 public:
  /// The spilled block that one reader has read last.
  struct Recalled {
    Buffer bytes;
    size_t index = 0;
  };

  KeptBytes(size_t block_bytes, MemoryPoolPtr pool) : block_bytes_(block_bytes), pool_(std::move(pool)) {}

  uint64_t size() const { return blocks_.size() * block_bytes_ + last_.size(); }
  void append(std::span<const uint8_t> bytes);
  void clear() { *this = KeptBytes(block_bytes_, pool_); }
  /// Requires a range within size().
  void read(uint64_t offset, std::span<uint8_t> bytes, Recalled& recalled) const;

 private:
  void set_last_aside();
  const uint8_t* block(size_t index, Recalled& recalled) const;

  size_t block_bytes_;
  MemoryPoolPtr pool_;
  std::vector<std::variant<SpillBlock, Buffer>> blocks_;
  std::vector<uint8_t> last_;
};

}  // namespace quern
