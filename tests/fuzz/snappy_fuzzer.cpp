// The decoders must agree with libsnappy on any stream, and libsnappy must get back whatever the encoders were given.
#include <snappy.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "quern/base/error.h"
#include "quern/io/snappy.h"
#include "quern/io/snappy/encoder.h"
#include "quern/io/snappy/stream.h"
#include "support/held_bytes.h"

namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

std::optional<std::string> decode_in_parts(std::span<const uint8_t> bytes, size_t size) try {
  const quern::MemoryPoolPtr pool = quern::MemoryPool::make_root();
  std::string found(size + 1, '\0');
  const quern::ByteStreamPtr stream = quern::snappy::stream(std::make_unique<quern::test::HeldBytes>(bytes), *pool);
  found.resize(stream->read({reinterpret_cast<uint8_t*>(found.data()), found.size()}));
  return found;
} catch (const quern::Error&) {
  return std::nullopt;
}

/// What the stream holds, if it is sound.
std::optional<std::string> decode_every_way(std::span<const uint8_t> stream) {
  constexpr size_t kLargest = 1 << 17;
  const auto* text = reinterpret_cast<const char*>(stream.data());
  size_t size = 0;
  if (!snappy::GetUncompressedLength(text, stream.size(), &size) || size > kLargest) return std::nullopt;
  std::string expected;
  const bool is_sound = snappy::Uncompress(text, stream.size(), &expected);
  std::string found(size + quern::snappy::kOutputSlack, '\0');
  require(quern::snappy::decompress(stream, {reinterpret_cast<uint8_t*>(found.data()), size}) == is_sound);
  const std::optional<std::string> streamed = decode_in_parts(stream, size);
  if (!is_sound) return std::nullopt;
  require(found.starts_with(expected) && streamed.value_or(expected) == expected);
  return expected;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace quern;
  // A sound stream is a short way to say a long input for the encoder.
  const std::string plain = decode_every_way({data, size}).value_or(std::string(data, data + size));
  const std::vector<uint8_t> exact(plain.begin(), plain.end());
  const MemoryPoolPtr pool = MemoryPool::make_root();
  PoolArray<uint8_t> encoded(*pool);
  quern::snappy::encode(exact, encoded, *pool);
  require(decode_every_way(encoded) == plain);

  PoolArray<uint8_t> numbers(*pool);
  quern::snappy::encode_numbers(exact, std::min(exact.size(), size / 8 % 11), size % 8, numbers);
  require(decode_every_way(numbers) == plain);
  return 0;
}
