#include "quern/memory/kept_bytes.h"

#include <algorithm>

#include "quern/memory/spill_space.h"

namespace quern {

void KeptBytes::append(std::span<const uint8_t> bytes) {
  while (!bytes.empty()) {
    if (last_.size() == block_bytes_) set_last_aside();
    const std::span<const uint8_t> part = bytes.first(std::min(bytes.size(), block_bytes_ - last_.size()));
    last_.insert(last_.end(), part.begin(), part.end());
    bytes = bytes.subspan(part.size());
  }
}

void KeptBytes::set_last_aside() {
  if (SpillSpace::of(*pool_).directory().empty()) {
    const Buffer copy = Buffer::allocate(block_bytes_, *pool_);
    std::copy_n(last_.data(), block_bytes_, copy.data());
    blocks_.emplace_back(copy);
  } else {
    blocks_.emplace_back(SpillBlock::write(last_, *pool_));
  }
  last_.clear();
}

void KeptBytes::read(uint64_t offset, std::span<uint8_t> bytes, Recalled& recalled) const {
  for (size_t count = 0; !bytes.empty(); offset += count, bytes = bytes.subspan(count)) {
    count = std::min<size_t>(bytes.size(), block_bytes_ - offset % block_bytes_);
    std::copy_n(block(offset / block_bytes_, recalled) + offset % block_bytes_, count, bytes.data());
  }
}

const uint8_t* KeptBytes::block(size_t index, Recalled& recalled) const {
  if (index == blocks_.size()) return last_.data();
  if (const auto* in_memory = std::get_if<Buffer>(&blocks_[index])) return in_memory->data();
  if (!recalled.bytes || recalled.index != index) recalled = {std::get<SpillBlock>(blocks_[index]).read(*pool_), index};
  return recalled.bytes.data();
}

}  // namespace quern
