#include "quern/io/codec.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

#include <climits>
#include <new>

#include "quern/base/error.h"
#include "quern/base/integers.h"
#include "quern/io/snappy.h"

namespace quern {
namespace {

using Input = std::span<const uint8_t>;
using Output = std::span<uint8_t>;

/// More than the format can get out of one byte. A larger claim is refused before memory is set aside for it.
size_t max_ratio(Codec codec) {
  switch (codec) {
    case Codec::kNone:
      return 1;
    case Codec::kSnappy:
      return 22;
    case Codec::kLz4Block:
    case Codec::kLz4Hadoop:
      return 256;
    case Codec::kGzip:
      return 1033;
    case Codec::kZstd:
      return size_t{1} << 16;
    case Codec::kBrotli:
      return size_t{1} << 24;
  }
  QUERN_UNREACHABLE();
}

bool decompress_lz4_block(Input input, Output output) {
  if (input.size() > INT_MAX || output.size() > INT_MAX) return false;
  const int size = static_cast<int>(output.size());
  return LZ4_decompress_safe(reinterpret_cast<const char*>(input.data()), reinterpret_cast<char*>(output.data()),
                             static_cast<int>(input.size()), size) == size;
}

bool decompress_lz4_hadoop(Input input, Output output) {
  constexpr size_t kHeader = 8;
  while (input.size() >= kHeader) {
    const size_t size = __builtin_bswap32(load_unaligned<uint32_t>(input.data()));
    const size_t stored = __builtin_bswap32(load_unaligned<uint32_t>(input.data() + 4));
    if (size > output.size() || stored > input.size() - kHeader) return false;
    if (!decompress_lz4_block(input.subspan(kHeader, stored), output.first(size))) return false;
    input = input.subspan(kHeader + stored);
    output = output.subspan(size);
  }
  return input.empty() && output.empty();
}

bool decompress_brotli(Input input, Output output) {
  size_t size = output.size();
  return BrotliDecoderDecompress(input.size(), input.data(), &size, output.data()) == BROTLI_DECODER_RESULT_SUCCESS &&
         size == output.size();
}

}  // namespace

struct Decompressor::Contexts {
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> zstd{nullptr, ZSTD_freeDCtx};
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> deflate{nullptr,
                                                                                       libdeflate_free_decompressor};

  bool decompress_zstd(Input input, Output output) {
    if (!zstd) zstd.reset(ZSTD_createDCtx());
    if (!zstd) throw std::bad_alloc();
    return ZSTD_decompressDCtx(zstd.get(), output.data(), output.size(), input.data(), input.size()) == output.size();
  }

  bool decompress_gzip(Input input, Output output) {
    if (!deflate) deflate.reset(libdeflate_alloc_decompressor());
    if (!deflate) throw std::bad_alloc();
    while (!input.empty()) {
      size_t consumed = 0;
      size_t produced = 0;
      if (libdeflate_gzip_decompress_ex(deflate.get(), input.data(), input.size(), output.data(), output.size(),
                                        &consumed, &produced) != LIBDEFLATE_SUCCESS) {
        return false;
      }
      input = input.subspan(consumed);
      output = output.subspan(produced);
    }
    return output.empty();
  }

  bool decompress(Codec codec, Input input, Output output) {
    switch (codec) {
      case Codec::kNone:
        return false;
      case Codec::kSnappy:
        return snappy::decompress(input, output);
      case Codec::kGzip:
        return decompress_gzip(input, output);
      case Codec::kBrotli:
        return decompress_brotli(input, output);
      case Codec::kZstd:
        return decompress_zstd(input, output);
      case Codec::kLz4Block:
        return decompress_lz4_block(input, output);
      case Codec::kLz4Hadoop:
        return decompress_lz4_hadoop(input, output) || decompress_lz4_block(input, output);
    }
    QUERN_UNREACHABLE();
  }
};

Decompressor::Decompressor() : contexts_(std::make_unique<Contexts>()) {}
Decompressor::~Decompressor() = default;

Buffer Decompressor::decompress(Codec codec, const Buffer& input, size_t size, MemoryPool& pool) {
  const Input bytes(input.data(), input.size());
  if (size == 0 || (codec == Codec::kNone && size == bytes.size())) return input.slice(0, size);
  if (codec == Codec::kSnappy) {
    if (const auto literal = snappy::as_literal(bytes, size)) return input.slice(literal->data() - bytes.data(), size);
  }
  if (size <= bytes.size() * max_ratio(codec)) {
    const Buffer output = Buffer::allocate(size + (codec == Codec::kSnappy ? snappy::kOutputSlack : 0), pool);
    if (contexts_->decompress(codec, bytes, {output.data(), size})) return output.slice(0, size);
  }
  fail(ErrorCode::kDamagedFile, "{} compressed bytes do not yield the stated {} bytes", bytes.size(), size);
}

uint32_t crc32_of(std::span<const uint8_t> bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

}  // namespace quern
