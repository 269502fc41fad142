#include "quern/formats/parquet/write/chunk_writer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "quern/expr/cast.h"
#include "quern/formats/parquet/pages.h"
#include "quern/formats/parquet/write/thrift_writer.h"
#include "quern/formats/parquet/write/value_encoding.h"
#include "quern/io/compress.h"
#include "quern/vector/vector_ops.h"

namespace quern::parquet {
namespace {

// Small enough that a reader's page stays in cache, and that a filter can skip some.
constexpr size_t kPageBytes = 256 << 10;
constexpr size_t kPageLevels = 32 << 10;
constexpr size_t kLongestBound = 256;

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

/// The least and the greatest value, or null where bounds could mislead a reader, as they do beside NaN.
template <typename T>
VectorPtr find_extremes(std::span<const VectorPtr> parts, MemoryPool& pool) {
  const auto first = std::find_if(parts.begin(), parts.end(), [](const VectorPtr& part) { return part->size() > 0; });
  if (first == parts.end() || std::is_same_v<T, Interval>) return nullptr;
  T min = (*first)->template values<T>()[0];
  T max = min;
  for (const VectorPtr& part : parts) {
    for (const T& value : std::span(part->values<T>(), part->size())) {
      min = is_less(value, min) ? value : min;
      max = is_less(max, value) ? value : max;
    }
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(max)) return nullptr;
    min = min == 0 ? -T{0} : min;
    max = max == 0 ? T{0} : max;
  } else if constexpr (std::is_same_v<T, StringRef>) {
    if (std::max(min.size(), max.size()) > kLongestBound) return nullptr;
  }
  const MutableVectorPtr extremes = Vector::flat(parts[0]->type(), 2, pool);
  extremes->mutable_values<T>()[0] = min;
  extremes->mutable_values<T>()[1] = max;
  return extremes;
}

class ChunkWriter {
 public:
  ChunkWriter(const WrittenLeaf& leaf, Codec codec, ByteArray& out, MemoryPool& pool)
      : leaf_(leaf),
        codec_(codec),
        out_(out),
        pool_(pool),
        repetitions_(pool),
        definitions_(pool),
        plain_(pool),
        page_(pool),
        compressed_(pool) {}

  WrittenChunk write(std::span<const LeafPart> parts) {
    std::vector<VectorPtr> values;
    for (const LeafPart& part : parts) values.push_back(as_stored(part.values, leaf_, pool_));
    dictionary_ = make_dictionary(values, pool_);
    const size_t begin = out_.size();
    if (dictionary_) write_dictionary_page(*dictionary_->entries);
    const size_t data_begin = out_.size();
    for (size_t i = 0; i < parts.size(); ++i) {
      if (leaf_.max_repetition > 0) repetitions_.append(parts[i].repetitions);
      definitions_.append(parts[i].definitions);
      num_values_ += values[i]->size();
      if (!dictionary_) append_plain(leaf_, *values[i], plain_);
      if (plain_.size() >= kPageBytes || definitions_.size() >= kPageLevels || i + 1 == parts.size()) write_data_page();
    }
    std::vector<int> encodings = {number_of(PageEncoding::kPlain), number_of(PageEncoding::kHybrid)};
    if (dictionary_) encodings.push_back(number_of(PageEncoding::kDictionary));
    ThriftStruct metadata;
    metadata.i32(1, static_cast<int>(leaf_.physical))
        .i32s(2, encodings)
        .binaries(3, leaf_.path)
        .i32(4, number_of(codec_));
    metadata.i64(5, num_levels_).i64(6, uncompressed_bytes_).i64(7, static_cast<int64_t>(out_.size() - begin));
    const ThriftStruct statistics = statistics_of(dictionary_ ? std::span(&dictionary_->entries, 1) : values);
    return {uncompressed_bytes_, [metadata, statistics, begin, data_begin](uint64_t offset) {
              ThriftStruct placed = ThriftStruct(metadata).i64(9, static_cast<int64_t>(offset + data_begin));
              if (begin < data_begin) placed.i64(11, static_cast<int64_t>(offset + begin));
              return ThriftStruct().i64(2, 0).child(3, placed.child(12, statistics)).bytes();
            }};
  }

 private:
  ThriftStruct statistics_of(std::span<const VectorPtr> values) {
    ThriftStruct statistics = ThriftStruct().i64(3, num_levels_ - static_cast<int64_t>(num_values_));
    if (dictionary_ && !leaf_.type.is_floating()) statistics.i64(4, static_cast<int64_t>(dictionary_->entries->size()));
    const VectorPtr extremes =
        visit_storage(leaf_.type.storage(), [&]<typename T>() { return find_extremes<T>(values, pool_); });
    if (!extremes) return statistics;
    const auto bound = [&](size_t row) {
      plain_.clear();
      append_plain(leaf_, *slice(extremes, row, 1, pool_), plain_);
      return std::string(plain_.begin() + (leaf_.physical == Physical::kByteArray ? sizeof(uint32_t) : 0),
                         plain_.end());
    };
    return statistics.binary(5, bound(1)).binary(6, bound(0));
  }

  void write_dictionary_page(const Vector& entries) {
    append_plain(leaf_, entries, page_);
    write_page(PageKind::kDictionary, 7,
               ThriftStruct().i32(1, static_cast<int64_t>(entries.size())).i32(2, number_of(PageEncoding::kPlain)));
  }

  void append_levels(const PoolArray<uint8_t>& levels, int max_level) {
    if (max_level == 0) return;
    const size_t start = page_.size();
    page_.resize(start + sizeof(uint32_t));
    append_hybrid<uint8_t>(levels, std::bit_width<unsigned>(max_level), page_);
    store_unaligned(&page_[start], static_cast<uint32_t>(page_.size() - start - sizeof(uint32_t)));
  }

  void write_data_page() {
    append_levels(repetitions_, leaf_.max_repetition);
    append_levels(definitions_, leaf_.max_definition);
    if (dictionary_) {
      const int num_bits = std::max<int>(1, std::bit_width(dictionary_->entries->size() - 1));
      page_.push_back(static_cast<uint8_t>(num_bits));
      append_hybrid<uint32_t>(
          std::span(dictionary_->codes).subspan(num_written_values_, num_values_ - num_written_values_), num_bits,
          page_);
    } else if (leaf_.physical == Physical::kBoolean) {
      PoolArray<uint64_t> words(pool_, bits::num_words(plain_.size()));
      bits::from_bytes(plain_.data(), plain_.size(), words.data());
      bits::fill(words.data(), plain_.size(), words.size() * 64, false);
      page_.append({reinterpret_cast<const uint8_t*>(words.data()), ceil_div<size_t>(plain_.size(), 8)});
    } else {
      page_.append(plain_);
    }
    const auto num_levels = static_cast<int64_t>(definitions_.size());
    const int hybrid = number_of(PageEncoding::kHybrid);
    write_page(PageKind::kData, 5,
               ThriftStruct()
                   .i32(1, num_levels)
                   .i32(2, number_of(dictionary_ ? PageEncoding::kDictionary : PageEncoding::kPlain))
                   .i32(3, hybrid)
                   .i32(4, hybrid));
    num_levels_ += num_levels;
    num_written_values_ = num_values_;
    repetitions_.clear();
    definitions_.clear();
    plain_.clear();
  }

  void write_page(PageKind kind, int details_id, const ThriftStruct& details) {
    constexpr size_t kLargestPage = size_t{3} << 29;  // Even if compressing makes it larger, its size fits 31 bits.
    if (page_.size() > kLargestPage || definitions_.size() > kLargestPage)
      fail(ErrorCode::kOutOfRange, "the values are too large for a Parquet page");
    compress(codec_, page_, compressed_);
    const std::string header = ThriftStruct()
                                   .i32(1, static_cast<int>(kind))
                                   .i32(2, static_cast<int64_t>(page_.size()))
                                   .i32(3, static_cast<int64_t>(compressed_.size()))
                                   .child(details_id, details)
                                   .bytes();
    out_.append(text_bytes(header));
    out_.append(compressed_);
    uncompressed_bytes_ += static_cast<int64_t>(header.size() + page_.size());
    page_.clear();
    compressed_.clear();
  }

  const WrittenLeaf& leaf_;
  Codec codec_;
  ByteArray& out_;
  MemoryPool& pool_;
  std::optional<Dictionary> dictionary_;
  int64_t num_levels_ = 0;
  size_t num_values_ = 0;
  size_t num_written_values_ = 0;
  int64_t uncompressed_bytes_ = 0;

  // Of the page in hand.
  PoolArray<uint8_t> repetitions_;
  PoolArray<uint8_t> definitions_;
  ByteArray plain_;
  ByteArray page_;
  ByteArray compressed_;
};

}  // namespace

WrittenChunk write_chunk(const WrittenLeaf& leaf, std::span<const LeafPart> parts, Codec codec, ByteArray& out,
                         MemoryPool& pool) {
  try {
    return ChunkWriter(leaf, codec, out, pool).write(parts);
  } catch (const Error& error) {
    if (!is_row_error(error.code())) throw;
    fail(error.code(), "Cannot write the column \"{}\": {}", leaf.path[0], error.message());
  }
}

}  // namespace quern::parquet
