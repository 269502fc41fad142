#include "quern/formats/parquet/write/chunk_writer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "quern/expr/cast.h"
#include "quern/formats/parquet/bloom_filter.h"
#include "quern/formats/parquet/pages.h"
#include "quern/formats/parquet/write/dictionary.h"
#include "quern/formats/parquet/write/extremes.h"
#include "quern/formats/parquet/write/page_compressor.h"
#include "quern/formats/parquet/write/value_encoding.h"
#include "quern/vector/vector_ops.h"

namespace quern::parquet {
namespace {

// Small enough that a reader's page stays in cache, and that a filter can skip some.
constexpr size_t kPageBytes = 512 << 10;
constexpr size_t kPageLevels = 30 << 10;  // Under 256 KiB of numbers, where zstd also takes shorter matches.

int number_of(PageEncoding encoding) { return static_cast<int>(encoding); }

int number_of(Codec codec) {
  switch (codec) {
    case Codec::kNone:
      return 0;
    case Codec::kSnappy:
      return 1;
    case Codec::kGzip:
      return 2;
    case Codec::kZstd:
      return 6;
    case Codec::kLz4Block:
      return 7;
    default:
      QUERN_UNREACHABLE();
  }
}

VectorPtr as_stored(const VectorPtr& values, const WrittenLeaf& leaf, MemoryPool& pool) {
  if (values->type() == leaf.type) return values;
  RowErrors errors;
  const VectorPtr cast = cast_vector(values, leaf.type, {pool, TimeZone(), &errors});
  errors.throw_first();
  return flatten(cast, pool);
}

/// Appends the header and the blocks of a filter for the values, of which `num_distinct` at most are distinct.
void append_bloom_filter(const WrittenLeaf& leaf, std::span<const VectorPtr> values, size_t num_distinct,
                         double false_positive_ratio, ByteArray& out, MemoryPool& pool) {
  constexpr double kLargest = 128 << 20;
  const double wanted = static_cast<double>(num_distinct) / -std::log1p(-std::pow(false_positive_ratio, 1.0 / 8));
  const size_t size = std::bit_ceil(static_cast<size_t>(std::clamp<double>(wanted, kBloomBlockBytes, kLargest)));
  const ThriftStruct first_method = ThriftStruct().child(1);
  ThriftStruct header = ThriftStruct().i32(1, static_cast<int64_t>(size));
  out.append(text_bytes(header.child(2, first_method).child(3, first_method).child(4, first_method).bytes()));
  out.resize(out.size() + size, 0);
  ByteArray plain(pool);
  for (const VectorPtr& part : values) {
    plain.clear();
    append_plain(leaf, *part, plain);
    for (ByteReader input(plain); input.remaining() > 0;) {
      add_to_bloom_filter(bloom_hash(leaf.width == 0 ? input.take_prefixed() : input.take(leaf.width)),
                          {out.end() - size, size});
    }
  }
}

/// The format's ColumnIndex, page by page.
class ColumnIndex {
 public:
  void add_page(std::optional<StoredBounds> bounds, size_t num_values, size_t num_levels) {
    is_complete_ &= bounds || num_values == 0;
    is_all_null_.push_back(num_values == 0);
    mins_.push_back(bounds ? std::move(bounds->min) : "");
    maxes_.push_back(bounds ? std::move(bounds->max) : "");
    null_counts_.push_back(static_cast<int64_t>(num_levels - num_values));
  }

  std::string bytes() const {
    constexpr int kUnordered = 0;
    if (!is_complete_) return "";
    ThriftStruct index = ThriftStruct().booleans(1, is_all_null_).binaries(2, mins_).binaries(3, maxes_);
    return index.i32(4, kUnordered).i64s(5, null_counts_).bytes();
  }

 private:
  bool is_complete_ = true;
  std::vector<bool> is_all_null_;
  std::vector<std::string> mins_;
  std::vector<std::string> maxes_;
  std::vector<int64_t> null_counts_;
};

class ChunkWriter {
 public:
  ChunkWriter(const WrittenLeaf& leaf, const WriterOptions& options, ByteArray& out, MemoryPool& pool)
      : leaf_(leaf),
        options_(options),
        out_(out),
        pool_(pool),
        compressor_(options, pool),
        extremes_(leaf, pool),
        page_extremes_(leaf, pool),
        repetitions_(pool),
        definitions_(pool),
        page_(pool) {}

  WrittenChunk write(std::span<const LeafPart> parts, ByteArray& bloom_filters) {
    std::vector<VectorPtr> values;
    for (const LeafPart& part : parts) values.push_back(as_stored(part.values, leaf_, pool_));
    dictionary_ = make_dictionary(values, pool_);
    chunk_.offset = std::ssize(out_);
    if (dictionary_) write_dictionary_page(*dictionary_->entries);
    for (size_t i = 0, page_bytes = 0; i < parts.size(); ++i) {
      add_to_page(parts[i], *values[i]);
      const size_t part_bytes = dictionary_ ? 0 : plain_size(leaf_, *values[i]);
      page_bytes += part_bytes;
      if (page_bytes + part_bytes <= kPageBytes && page_levels_ < kPageLevels && i + 1 < parts.size()) continue;
      write_data_page();
      page_bytes = 0;
    }
    describe();
    if (leaf_.has_bloom_filter) {
      chunk_.bloom_filter_offset = std::ssize(bloom_filters);
      append_bloom_filter(leaf_, dictionary_ ? std::span(&dictionary_->entries, 1) : values,
                          dictionary_ ? dictionary_->entries->size() : num_values_, options_.false_positive_ratio,
                          bloom_filters, pool_);
      chunk_.bloom_filter_size = std::ssize(bloom_filters) - chunk_.bloom_filter_offset;
    }
    return std::move(chunk_);
  }

 private:
  void describe() {
    std::vector<int> encodings = {number_of(PageEncoding::kPlain), number_of(PageEncoding::kHybrid)};
    if (dictionary_) encodings.push_back(number_of(PageEncoding::kDictionary));
    chunk_.metadata_head.i32(1, static_cast<int>(leaf_.physical)).i32s(2, encodings).binaries(3, leaf_.path);
    chunk_.metadata_head.i32(4, number_of(options_.codec)).i64(5, num_levels_).i64(6, chunk_.uncompressed_bytes);
    chunk_.metadata_head.i64(7, std::ssize(out_) - chunk_.offset);
    chunk_.column_index = index_.bytes();
    ThriftStruct& statistics = chunk_.statistics.i64(3, num_levels_ - static_cast<int64_t>(num_values_));
    if (dictionary_ && !leaf_.type.is_floating()) statistics.i64(4, static_cast<int64_t>(dictionary_->entries->size()));
    if (const std::optional<StoredBounds> bounds = extremes_.bounds()) {
      statistics.binary(5, bounds->max).binary(6, bounds->min);
      statistics.boolean(7, bounds->is_max_exact).boolean(8, bounds->is_min_exact);
    }
  }

  void write_dictionary_page(const Vector& entries) {
    append_plain(leaf_, entries, page_);
    write_page(PageKind::kDictionary, entries.size(), 7,
               ThriftStruct().i32(1, static_cast<int64_t>(entries.size())).i32(2, number_of(PageEncoding::kPlain)));
  }

  bool has_coded_text() const { return dictionary_ && leaf_.physical == Physical::kByteArray; }

  void add_to_page(const LeafPart& part, const Vector& values) {
    repetitions_.append(part.repetitions);
    if (!part.definitions.empty()) {
      definitions_.resize(page_levels_, static_cast<uint8_t>(leaf_.max_definition));
      definitions_.append(part.definitions);
    }
    page_levels_ += part.definitions.empty() ? values.size() : part.definitions.size();
    num_values_ += values.size();
    if (!has_coded_text()) page_extremes_.add(values);
    if (!dictionary_) page_values_.push_back(&values);
  }

  /// Each entry is compared once, instead of each value.
  void measure_codes(const VectorPtr& entries, std::span<const uint32_t> codes) {
    PoolArray<uint8_t> is_used(pool_);
    is_used.assign(entries->size(), 0);
    uint8_t* flags = is_used.data();
    for (const uint32_t code : codes) flags[code] = 1;
    PoolArray<uint32_t> used(pool_, entries->size());
    size_t count = 0;
    for (uint32_t code = 0; code < used.size(); count += flags[code++]) used[count] = code;
    page_extremes_.add(*take(entries, {used.data(), count}, pool_));
  }

  /// Those that `levels` lacks at its end are the highest.
  void append_levels(PoolArray<uint8_t>& levels, int max_level) {
    if (max_level == 0) return;
    const int num_bits = std::bit_width<unsigned>(max_level);
    const size_t start = page_.size();
    page_.resize(start + sizeof(uint32_t));
    if (levels.empty()) {
      append_run(max_level, page_levels_, num_bits, page_);
    } else {
      levels.resize(page_levels_, static_cast<uint8_t>(max_level));
      append_hybrid<uint8_t>(levels, num_bits, page_);
    }
    store_unaligned(&page_[start], static_cast<uint32_t>(page_.size() - start - sizeof(uint32_t)));
  }

  void append_values() {
    if (dictionary_) {
      const int num_bits = std::max<int>(1, std::bit_width(dictionary_->entries->size() - 1));
      const auto codes = std::span(dictionary_->codes).subspan(num_written_values_, num_values_ - num_written_values_);
      page_.push_back(static_cast<uint8_t>(num_bits));
      append_hybrid<uint32_t>(codes, num_bits, page_);
      if (has_coded_text()) measure_codes(dictionary_->entries, codes);
    } else if (leaf_.physical == Physical::kBoolean) {
      ByteArray flags(pool_);
      for (const Vector* values : page_values_) append_plain(leaf_, *values, flags);
      append_bits(flags, page_);
    } else {
      for (const Vector* values : page_values_) append_plain(leaf_, *values, page_);
    }
  }

  void write_data_page() {
    append_levels(repetitions_, leaf_.max_repetition);
    append_levels(definitions_, leaf_.max_definition);
    append_values();
    const auto num_levels = static_cast<int64_t>(page_levels_);
    const int64_t offset = std::ssize(out_);
    const int hybrid = number_of(PageEncoding::kHybrid);
    const int encoding = number_of(dictionary_ ? PageEncoding::kDictionary : PageEncoding::kPlain);
    write_page(PageKind::kData, dictionary_ ? 0 : num_values_ - num_written_values_, 5,
               ThriftStruct().i32(1, num_levels).i32(2, encoding).i32(3, hybrid).i32(4, hybrid));
    chunk_.data_pages.push_back({offset, std::ssize(out_) - offset, num_rows_});
    index_.add_page(page_extremes_.bounds(), num_values_ - num_written_values_, page_levels_);
    extremes_.add(std::exchange(page_extremes_, Extremes(leaf_, pool_)));

    num_rows_ += leaf_.max_repetition == 0 ? num_levels : std::count(repetitions_.begin(), repetitions_.end(), 0);
    num_levels_ += num_levels;
    num_written_values_ = num_values_;
    page_levels_ = 0;
    repetitions_.clear();
    definitions_.clear();
    page_values_.clear();
  }

  void write_page(PageKind kind, size_t num_plain_values, int details_id, const ThriftStruct& details) {
    constexpr size_t kLargestPage = size_t{3} << 29;  // Even if compressing makes it larger, its size fits 31 bits.
    if (page_.size() > kLargestPage || page_levels_ > kLargestPage)
      fail(ErrorCode::kOutOfRange, "the values are too large for a Parquet page");
    const std::span<const uint8_t> compressed = compressor_.compress(
        page_, leaf_.width == sizeof(uint64_t) ? num_plain_values : 0, kind == PageKind::kDictionary);
    const std::string header = ThriftStruct()
                                   .i32(1, static_cast<int>(kind))
                                   .i32(2, std::ssize(page_))
                                   .i32(3, std::ssize(compressed))
                                   .i32(4, static_cast<int32_t>(crc32_of(compressed)))
                                   .child(details_id, details)
                                   .bytes();
    out_.append(text_bytes(header));
    out_.append(compressed);
    chunk_.uncompressed_bytes += std::ssize(header) + std::ssize(page_);
    page_.clear();
  }

  const WrittenLeaf& leaf_;
  const WriterOptions& options_;
  ByteArray& out_;
  MemoryPool& pool_;
  PageCompressor compressor_;
  WrittenChunk chunk_;
  ColumnIndex index_;
  std::optional<Dictionary> dictionary_;
  Extremes extremes_;
  int64_t num_rows_ = 0;
  int64_t num_levels_ = 0;
  size_t num_values_ = 0;
  size_t num_written_values_ = 0;

  // Of the page in hand.
  Extremes page_extremes_;
  size_t page_levels_ = 0;
  PoolArray<uint8_t> repetitions_;
  PoolArray<uint8_t> definitions_;
  std::vector<const Vector*> page_values_;
  ByteArray page_;
};

}  // namespace

std::string WrittenChunk::metadata(int64_t origin) const {
  ThriftStruct placed = metadata_head;
  placed.i64(9, origin + data_pages.front().offset);
  if (offset < data_pages.front().offset) placed.i64(11, origin + offset);
  placed.child(12, statistics);
  if (bloom_filter_size > 0) placed.i64(14, origin + bloom_filter_offset).i32(15, bloom_filter_size);
  return placed.bytes();
}

std::string WrittenChunk::offset_index(int64_t origin) const {
  std::vector<std::string> locations;
  for (const WrittenPage& page : data_pages) {
    locations.push_back(ThriftStruct().i64(1, origin + page.offset).i32(2, page.size).i64(3, page.first_row).bytes());
  }
  return ThriftStruct().children(1, locations).bytes();
}

WrittenChunk write_chunk(const WrittenLeaf& leaf, std::span<const LeafPart> parts, const WriterOptions& options,
                         ByteArray& out, ByteArray& bloom_filters, MemoryPool& pool) {
  try {
    return ChunkWriter(leaf, options, out, pool).write(parts, bloom_filters);
  } catch (const Error& error) {
    if (!is_row_error(error.code())) throw;
    fail(error.code(), "Cannot write the column \"{}\": {}", leaf.path[0], error.message());
  }
}

}  // namespace quern::parquet
