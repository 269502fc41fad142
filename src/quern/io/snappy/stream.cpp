#include "quern/io/snappy/stream.h"

#include <algorithm>
#include <utility>

#include "quern/base/error.h"
#include "quern/io/snappy.h"
#include "quern/io/snappy/decoders.h"

namespace quern::snappy {
namespace {

constexpr size_t kHistory = 64 << 10;
constexpr size_t kInputSize = 128 << 10;
constexpr size_t kOutputSize = 384 << 10;

[[noreturn]] void fail_to_decode() { fail(ErrorCode::kDamagedFile, "bad snappy data"); }

class Stream final : public ByteStream {
 public:
  Stream(ByteStreamPtr source, MemoryPool& pool)
      : source_(std::move(source)),
        input_(Buffer::allocate(kInputSize, pool)),
        output_(Buffer::allocate(kOutputSize + kOutputSlack, pool)),
        cursor_{input_.data(), input_.data(), 0, kOutputSize} {
    refill();
    while (cursor_.in < cursor_.in_end && *cursor_.in++ >= 0x80) {
    }
  }

  size_t read(std::span<uint8_t> bytes) override {
    size_t done = 0;
    while (done < bytes.size() && (taken_ < cursor_.out || decode_more())) {
      const size_t count = std::min(bytes.size() - done, cursor_.out - taken_);
      std::copy_n(output_.data() + taken_, count, bytes.data() + done);
      taken_ += count;
      done += count;
    }
    return done;
  }

 private:
  size_t input_left() const { return cursor_.in_end - cursor_.in; }

  void refill() {
    const size_t kept = input_left();
    std::memmove(input_.data(), cursor_.in, kept);
    cursor_.in = input_.data();
    cursor_.in_end = cursor_.in + kept + source_->read({input_.data() + kept, kInputSize - kept});
  }

  /// False at the end.
  bool decode_more() {
    if (cursor_.out + 2 * kMaxRoundOutput > kOutputSize) {
      std::memcpy(output_.data(), output_.data() + cursor_.out - kHistory, kHistory);
      taken_ = cursor_.out = kHistory;
    }
    if (input_left() < kInputSize / 8) refill();
    if (input_left() == 0 && literal_left_ > 0) fail_to_decode();
    if (input_left() == 0) return false;
    if (literal_left_ == 0) {
      if (!advance(cursor_, output_.data(), kMaxRoundOutput)) fail_to_decode();
      if (cursor_.out > taken_) return true;
      while (step_carefully(cursor_, output_.data())) {
      }
      if (cursor_.out > taken_) return true;
      start_long_literal();
    }
    const size_t count = std::min({literal_left_, input_left(), kOutputSize - cursor_.out});
    std::copy_n(cursor_.in, count, output_.data() + cursor_.out);
    cursor_.in += count;
    cursor_.out += count;
    literal_left_ -= count;
    return true;
  }

  /// The only sound element that may not fit the buffers.
  void start_long_literal() {
    const size_t header = header_size(*cursor_.in);
    if (!is_literal(*cursor_.in) || header == 1 || header > input_left()) fail_to_decode();
    literal_left_ = (load_unaligned<uint32_t>(cursor_.in + 1) & ((uint64_t{1} << 8 * (header - 1)) - 1)) + 1;
    cursor_.in += header;
  }

  ByteStreamPtr source_;
  Buffer input_;
  Buffer output_;
  Cursor cursor_;
  size_t taken_ = 0;  // Of the output.
  size_t literal_left_ = 0;
};

}  // namespace

ByteStreamPtr stream(ByteStreamPtr input, MemoryPool& pool) { return std::make_unique<Stream>(std::move(input), pool); }

}  // namespace quern::snappy
