// formats/parquet/byte_reader.h: reads bytes and varints from a span, and throws kDamagedFile at its end.
#pragma once

#include <cstdint>
#include <span>

#include "quern/base/integers.h"
#include "quern/base/varint.h"
#include "quern/formats/damaged.h"

namespace quern::parquet {

using Bytes = std::span<const uint8_t>;

class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(Bytes bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  size_t remaining() const { return end_ - next_; }
  Bytes rest() const { return {next_, end_}; }

  Bytes take(size_t size) {
    if (size > remaining()) damaged("the data ends early");
    next_ += size;
    return {next_ - size, size};
  }
  uint8_t byte() { return take(1)[0]; }
  /// Bytes that follow their number as four bytes.
  Bytes take_prefixed() { return take(load_unaligned<uint32_t>(take(sizeof(uint32_t)).data())); }

  [[gnu::always_inline]] uint64_t varint() {
    if (next_ != end_ && *next_ < 0x80) [[likely]] {
      return *next_++;
    }
    return read_varint(*this);
  }
  int64_t zigzag() { return static_cast<int64_t>(unzigzag(varint())); }

 private:
  const uint8_t* next_ = nullptr;
  const uint8_t* end_ = nullptr;
};

}  // namespace quern::parquet
