// io/snappy.h: snappy decoding that is not bound by latency.
//
// One element after another is slow: each tag's place follows from the tag before, and many copies read what was only
// just written. Quern finds many elements at once (io/snappy/decoders.h), and libsnappy has the last word on the rest.
// No input makes it read or write outside the memory that it is given.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace quern::snappy {

/// Bytes after the output that the decoder uses as scratch.
inline constexpr size_t kOutputSlack = 4416;

/// Returns false unless `input` is a valid stream of exactly output.size() bytes.
[[nodiscard]] bool decompress(std::span<const uint8_t> input, std::span<uint8_t> output);

/// The data inside `input`, if the stream is one literal of `size` bytes and so needs no decoding.
std::optional<std::span<const uint8_t>> as_literal(std::span<const uint8_t> input, size_t size);

}  // namespace quern::snappy
