// A frame is a header and then blocks, each of them stored, one repeated byte, or literals and sequences.
#include "quern/io/zstd.h"

#include "quern/base/simd.h"
#include "quern/io/zstd/literals.h"
#include "quern/io/zstd/sequences.h"

namespace quern::zstd {
namespace {

enum class BlockKind : uint8_t { kStored, kRun, kCompressed, kReserved };

struct FrameHeader {
  std::optional<uint64_t> content_size;
  size_t max_block_size;
};

std::optional<FrameHeader> read_frame_header(Input& input) {
  constexpr uint64_t kMagic = 0xfd2fb528;
  constexpr uint64_t kSingleSegment = 0x20;
  constexpr uint64_t kUnserved = 0x1f;  // The flags of dictionaries and checksums, and two without a meaning.
  constexpr uint64_t kMaxWindowLog = 31;
  if (input.number(4) != kMagic) return std::nullopt;
  const uint64_t flags = input.number(1);
  if ((flags & kUnserved) != 0) return std::nullopt;
  const bool has_window = (flags & kSingleSegment) == 0;
  const uint64_t window = has_window ? input.number(1) : 0;
  const uint64_t window_log = 10 + window / 8;
  const size_t width = flags >> 6 != 0 ? size_t{1} << (flags >> 6) : has_window ? 0 : 1;
  const uint64_t size = input.number(width) + (width == 2 ? 256 : 0);
  if (input.has_failed() || window_log > kMaxWindowLog) return std::nullopt;
  const uint64_t window_size = has_window ? (8 + window % 8) << (window_log - 3) : size;
  return FrameHeader{width > 0 ? std::optional(size) : std::nullopt, std::min<uint64_t>(window_size, kMaxBlockSize)};
}

class FrameDecoder {
 public:
  FrameDecoder(const uint8_t* frame, uint8_t* output, uint8_t* scratch)
      : literals_(frame), sequences_(frame, output), scratch_(scratch) {}

  /// Returns the block's size. `output` follows the blocks before.
  std::optional<size_t> decode_block(BlockKind kind, size_t size, Input& input, std::span<uint8_t> output) {
    const Bytes body = input.bytes(kind == BlockKind::kRun ? 1 : size);
    if (input.has_failed() || kind == BlockKind::kReserved) return std::nullopt;
    if (kind == BlockKind::kCompressed) return decode_compressed(Input(body), output);
    if (size > output.size()) return std::nullopt;
    if (kind == BlockKind::kRun) {
      std::fill_n(output.data(), size, body[0]);
    } else {
      std::copy_n(body.data(), size, output.data());
    }
    return size;
  }

 private:
  std::optional<size_t> decode_compressed(Input block, std::span<uint8_t> output) {
    const Literals literals = split_off_literals(block);
    const size_t num_sequences = read_num_sequences(block);
    if (block.has_failed() || literals.size > output.size()) return std::nullopt;
    if (num_sequences == 0) {
      return block.rest().empty() && literals_.decode(literals, output.data()) ? std::optional(literals.size)
                                                                               : std::nullopt;
    }
    if (!literals_.decode(literals, scratch_)) return std::nullopt;
    return sequences_.run(block, num_sequences, {scratch_, literals.size}, output);
  }

  LiteralDecoder literals_;
  SequenceDecoder sequences_;
  uint8_t* scratch_;
};

std::optional<size_t> decode_frame(Input& input, std::span<uint8_t> output, uint8_t* scratch) {
  FrameDecoder decoder(input.rest().data(), output.data(), scratch);
  const std::optional<FrameHeader> frame = read_frame_header(input);
  if (!frame) return std::nullopt;
  size_t written = 0;
  for (bool is_last = false; !is_last;) {
    const uint64_t header = input.number(3);
    is_last = header % 2 != 0;
    if (header >> 3 > frame->max_block_size) return std::nullopt;
    const std::span<uint8_t> room = output.subspan(written, std::min(output.size() - written, frame->max_block_size));
    const std::optional<size_t> size =
        decoder.decode_block(static_cast<BlockKind>(header / 2 % 4), header >> 3, input, room);
    if (!size) return std::nullopt;
    written += *size;
  }
  return frame->content_size.value_or(written) == written ? std::optional(written) : std::nullopt;
}

}  // namespace

bool outruns_library(size_t input_size) {
#ifdef QUERN_SIMD_HAS_TWO_TARGETS
  constexpr size_t kLeastSize = 2048;
  return input_size >= kLeastSize;
#else
  return false;
#endif
}

std::optional<size_t> decode(std::span<const uint8_t> input, std::span<uint8_t> output, uint8_t* scratch) {
  if (output.size() >= INT32_MAX) return std::nullopt;
  size_t written = 0;
  for (Input frames(input); !frames.rest().empty();) {
    const std::optional<size_t> size = decode_frame(frames, output.subspan(written), scratch);
    if (!size) return std::nullopt;
    written += *size;
  }
  return written;
}

}  // namespace quern::zstd
