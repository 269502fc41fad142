// Whatever the decoder accepts, libzstd must decode to the same bytes, and it must accept whatever libzstd writes.
// Both must get back whatever the encoder for numbers was given.
#include <zstd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

#include "quern/io/zstd.h"
#include "quern/io/zstd/number_encoder.h"

namespace {

using ByteVector = std::vector<uint8_t>;

void require(bool condition) {
  if (!condition) std::abort();
}

/// Each buffer is as small as it may be, so that the sanitizer sees any stray access.
std::optional<ByteVector> decode(std::span<const uint8_t> frames, size_t room) {
  using namespace quern::zstd;
  const auto output = std::make_unique_for_overwrite<uint8_t[]>(room + kSlack);
  const auto scratch = std::make_unique_for_overwrite<uint8_t[]>(scratch_size(room) + kSlack);
  const std::optional<size_t> size = quern::zstd::decode(frames, {output.get(), room}, scratch.get());
  return size ? std::optional(ByteVector(output.get(), output.get() + *size)) : std::nullopt;
}

void check_number_encoder(const ByteVector& plain, size_t choice) {
  using namespace quern;
  const MemoryPoolPtr pool = MemoryPool::make_root();
  PoolArray<uint8_t> frame(*pool);
  const size_t first = std::min(plain.size(), choice / zstd::kMostLowBytes % 11);
  zstd::encode_numbers(plain, first, 1 + choice % zstd::kMostLowBytes, frame);
  ByteVector found(plain.size());
  require(ZSTD_decompress(found.data(), found.size(), frame.data(), frame.size()) == plain.size() && found == plain);
  require(decode(ByteVector(frame.begin(), frame.end()), plain.size()) == plain);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t kLargest = 200'000;
  const size_t room = std::min<size_t>(ZSTD_getFrameContentSize(data, size), kLargest);
  const std::optional<ByteVector> found = decode({data, size}, room);
  // A sound frame is a short way to say a long input for the encoders.
  check_number_encoder(found.value_or(ByteVector(data, data + size)), size);
  if (!found) return 0;
  ByteVector expected(room);
  require(ZSTD_decompress(expected.data(), room, data, size) == found->size());
  expected.resize(found->size());
  require(found == expected);

  ByteVector frame(ZSTD_compressBound(expected.size()));
  frame.resize(
      ZSTD_compress(frame.data(), frame.size(), expected.data(), expected.size(), static_cast<int>(size % 10) - 2));
  require(decode(ByteVector(frame), expected.size()) == expected);
  return 0;
}
