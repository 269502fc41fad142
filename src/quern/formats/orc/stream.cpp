#include "quern/formats/orc/stream.h"

#include <algorithm>

#include "quern/memory/pool_array.h"

namespace quern::orc {
namespace {

constexpr size_t kHeaderSize = 3;
/// Of a stream that has no chunks of its own.
constexpr uint64_t kPlainChunkSize = 128 << 10;
/// A size that a damaged file may have made up gets memory only as the bytes arrive.
constexpr size_t kMaxTrustedSize = 4 << 20;

}  // namespace

void Stream::seek(Positions& positions) {
  position_ = positions.next();
  if (position_ > range_.size) damaged("the row index points outside a stream");
  header_ = {};
  next_ = end_;
  if (compression_.codec == Codec::kNone) return;
  const uint64_t inside = positions.next();
  if (inside > compression_.chunk_size) damaged("the row index points outside a chunk");
  view(inside);
}

Buffer Stream::read(size_t size) {
  if (size == 0 || size > range_.size - position_) damaged("a stream ends early");
  return context_.read({range_.offset + std::exchange(position_, position_ + size), size});
}

void Stream::load() {
  next_ = end_;
  chunk_ = {};
  if (compression_.codec == Codec::kNone) {
    chunk_ = read(std::min(kPlainChunkSize, range_.size - position_));
  } else {
    const Buffer header = header_ ? std::exchange(header_, {}) : read(kHeaderSize);
    const uint32_t word = header.data()[0] | header.data()[1] << 8 | header.data()[2] << 16;
    const size_t size = word / 2;
    const bool is_last = range_.size - position_ <= size;
    const Buffer stored = size == 0 && is_last ? header : read(size + (is_last ? 0 : kHeaderSize));
    if (!is_last) header_ = stored.slice(size, kHeaderSize);
    chunk_ = stored.slice(0, size);
    if (word % 2 == 0 && size > 0) {
      chunk_ =
          context_.decompressor.decompress_up_to(compression_.codec, chunk_, compression_.chunk_size, context_.pool);
    }
  }
  next_ = chunk_.data();
  end_ = next_ + chunk_.size();
}

Buffer Stream::take(size_t size) {
  if (size == 0) return Buffer::allocate(0, context_.pool);
  if (available() == 0) load();
  if (size <= available()) return chunk_.slice(std::exchange(next_, next_ + size) - chunk_.data(), size);
  PoolArray<uint8_t> bytes(context_.pool);
  bytes.reserve(std::min(size, kMaxTrustedSize));
  while (true) {
    const size_t count = std::min(size - bytes.size(), available());
    bytes.append({std::exchange(next_, next_ + count), count});
    if (bytes.size() == size) return bytes.release().slice(0, size);
    load();
  }
}

Buffer Stream::take_rest() {
  PoolArray<uint8_t> bytes(context_.pool);
  bytes.reserve(1);
  bytes.append(at_hand());
  while (header_ || position_ < range_.size) {
    load();
    bytes.append(at_hand());
  }
  next_ = end_;
  const size_t size = bytes.size();
  return bytes.release().slice(0, size);
}

}  // namespace quern::orc
