// formats/orc/stream.h: the bytes of one stream of an ORC file, read and decompressed as they are needed.
//
// With a codec, a stream is a row of chunks. Each follows 3 bytes: twice its size, plus 1 if it is not compressed.
// Reading past the end throws kDamagedFile. Lifetime: the context must outlive it.
#pragma once

#include <span>
#include <string_view>

#include "quern/base/varint.h"
#include "quern/formats/columnar/read_context.h"
#include "quern/formats/damaged.h"

namespace quern::orc {

struct Compression {
  Codec codec = Codec::kNone;
  size_t chunk_size = 0;  ///< The most that a chunk yields.
};

/// An entry of a row index: numbers that the streams of a column take in turn.
class Positions {
 public:
  explicit Positions(std::span<const uint64_t> numbers) : numbers_(numbers) {}

  uint64_t next() {
    if (numbers_.empty()) damaged("an entry of the row index is too short");
    return std::exchange(numbers_, numbers_.subspan(1)).front();
  }

 private:
  std::span<const uint64_t> numbers_;
};

inline std::string_view as_message(const Buffer& bytes) { return {bytes.as<char>(), bytes.size()}; }

class Stream {
 public:
  /// Requires a range that lies in the file.
  Stream(ByteRange range, Compression compression, columnar::ReadContext& context)
      : range_(range), compression_(compression), context_(context) {}

  void seek(Positions& positions);

  uint8_t byte() {
    while (next_ == end_) [[unlikely]] {
        load();
      }
    return *next_++;
  }

  uint64_t varint() { return read_varint(*this); }

  /// The next bytes, followed by a Buffer's padding. They are valid until the next call.
  const uint8_t* view(size_t size) {
    if (size <= available()) [[likely]] {
      return std::exchange(next_, next_ + size);
    }
    joined_ = take(size);
    return joined_.data();
  }
  /// The next bytes, which are copied only if they lie in several chunks.
  Buffer take(size_t size);
  Buffer take_rest();

  /// What is left of the chunk at hand, for loops that keep their own pointer and then call view().
  std::span<const uint8_t> at_hand() const { return {next_, end_}; }

 private:
  size_t available() const { return end_ - next_; }
  /// Replaces the chunk at hand with the next.
  void load();
  Buffer read(size_t size);

  ByteRange range_;
  Compression compression_;
  columnar::ReadContext& context_;
  uint64_t position_ = 0;  // Of the next chunk, in the range.
  Buffer header_;          // Of the next chunk, if it was read with the one before.
  Buffer chunk_;
  Buffer joined_;
  const uint8_t* next_ = nullptr;
  const uint8_t* end_ = nullptr;
};

}  // namespace quern::orc
