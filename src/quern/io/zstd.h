// io/zstd.h: decodes whole zstd frames (RFC 8878) into a buffer that has room for all of them.
//
// Pages of columns consist of short, unpredictable sequences, which often copy what was only just written. This decoder
// takes them in groups, without a branch or a wait for a store (io/zstd/groups.cpp), and follows twice as many chains
// of Huffman codes as a block has (io/zstd/huffman_streams.cpp). No input makes it leave the memory that it is given.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace quern::zstd {

inline constexpr size_t kMaxBlockSize = size_t{128} << 10;
/// Bytes after the output and after the scratch memory that the decoder may read and overwrite.
inline constexpr size_t kSlack = 64;

constexpr size_t scratch_size(size_t output_size) { return std::min(output_size, kMaxBlockSize); }

/// decode works on any processor, but is faster than libzstd only with AVX2, and not on the smallest inputs.
bool outruns_library(size_t input_size);

/// Returns how many bytes were written. Returns nothing if the input is damaged, the output is too short or of 2 GiB,
/// or a frame is left to libzstd: one that has a dictionary or a checksum, or is to be skipped.
std::optional<size_t> decode(std::span<const uint8_t> input, std::span<uint8_t> output, uint8_t* scratch);

}  // namespace quern::zstd
