// The decoders of text and bytes. Declared in formats/orc/decoder.h.
#include <numeric>

#include "quern/formats/orc/decoder.h"
#include "quern/vector/arrow/data.h"
#include "quern/vector/compress_kernels.h"
#include "quern/vector/vector_ops.h"

namespace quern::orc {
namespace {

using Sign = IntegerRuns::Sign;

/// Strings end to end in one stream, with their lengths in another.
struct Strings {
  Strings(const Type& type, Stream all_text, IntegerRuns all_lengths)
      : field(make_arrow_field({"", type}, {.strings = ArrowExportOptions::Strings::kLargeOffsets})),
        text(std::move(all_text)),
        lengths(std::move(all_lengths)) {}

  VectorPtr read(size_t count, MemoryPool& pool) {
    const Buffer offsets = Buffer::of<uint64_t>(count + 1, pool);
    auto* ends = offsets.as<uint64_t>();
    ends[0] = 0;
    lengths.read(ends + 1, count);
    uint64_t all_bits = 0;
    uint64_t total = 0;
    for (size_t i = 1; i <= count; ++i) {
      all_bits |= ends[i];
      ends[i] = total += ends[i];
    }
    if (all_bits > StringRef::kMaxSize) damaged("a string is over 2 GiB");
    return from_arrow(field, {.size = count, .buffers = {offsets, text.take(total)}}, 0, count, {.checks_text = true},
                      pool);
  }

  ArrowField field;
  Stream text;
  IntegerRuns lengths;
};

class DirectDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  VectorPtr read_values(size_t count) override { return strings_.read(count, pool()); }
  void seek_values(Positions& positions) override {
    strings_.text.seek(positions);
    strings_.lengths.seek(positions);
  }

  Strings strings_{type(), stream(StreamKind::kData), integers(StreamKind::kLength, Sign::kUnsigned)};
};

class DictionaryDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

 private:
  VectorPtr read_values(size_t count) override {
    PoolArray<uint64_t> stored(pool(), count);
    codes_.read(stored.data(), count);
    Buffer codes = Buffer::of<uint32_t>(count, pool());
    auto* __restrict out = codes.as<uint32_t>();
    const uint64_t* from = stored.data();
    const uint64_t size = chunk().dictionary_size;
    uint64_t is_outside = 0;
    for (size_t i = 0; i < count; ++i) {
      out[i] = static_cast<uint32_t>(from[i]);
      is_outside |= from[i] >= size ? 1 : 0;
    }
    if (is_outside != 0) damaged("an index points outside its dictionary");
    if (!entries_) entries_ = read_entries();
    return Vector::dictionary(entries_, std::move(codes), count);
  }

  VectorPtr add_nulls(const VectorPtr& values, const Buffer& present, size_t count) override {
    Buffer codes = Buffer::of<uint32_t>(count, pool());
    kernels::expand(values->indices(), sizeof(uint32_t), present.as<uint64_t>(), count, chunk().dictionary_size,
                    codes.data());
    return Vector::dictionary(entries_, std::move(codes), count);
  }

  void seek_values(Positions& positions) override { codes_.seek(positions); }

  /// With a NULL after them, if the column has any.
  VectorPtr read_entries() const {
    Strings strings(type(), stream(StreamKind::kDictionary), integers(StreamKind::kLength, Sign::kUnsigned));
    VectorPtr entries = read_stated(chunk().dictionary_size, [&](size_t count) { return strings.read(count, pool()); });
    if (chunk().stream(StreamKind::kPresent).size == 0) return entries;
    PoolArray<uint32_t> rows(pool(), entries->size() + 1);
    std::iota(rows.begin(), rows.end(), 0);
    rows.back() = kNoRow;
    return take_or_null(entries, rows, pool());
  }

  IntegerRuns codes_ = integers(StreamKind::kData, Sign::kUnsigned);
  VectorPtr entries_;
};

}  // namespace

DecoderPtr make_string_decoder(StripeContext& context, size_t column) {
  if (context.stripe.chunks[column].has_dictionary()) return std::make_unique<DictionaryDecoder>(context, column);
  return std::make_unique<DirectDecoder>(context, column);
}

}  // namespace quern::orc
