#include "quern/formats/parquet/statistics.h"

#include <array>
#include <cmath>

#include "quern/formats/parquet/conversion.h"

namespace quern::parquet {
namespace {

using StoredBound = std::optional<std::string_view>;

std::optional<Value> decode_bound(const Leaf& leaf, StoredBound stored) {
  if (!stored) return std::nullopt;
  if (leaf.conversion == Conversion::kBytes) return Value::from_bytes(leaf.type, std::string(*stored));
  if (stored->empty() || (leaf.width != 0 && stored->size() != leaf.width)) return std::nullopt;
  return visit_storage(leaf.type.storage(), [&]<typename T>() -> std::optional<Value> {
    T value{};
    // Truncating keeps the order, so these are bounds of the truncated values too.
    convert_values(leaf, {reinterpret_cast<const uint8_t*>(stored->data()), stored->size(), 1}, true, &value);
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(value)) return std::nullopt;
    }
    return Value::from_stored(leaf.type, value);
  });
}

/// The format's first pair of bounds was compared as signed numbers or signed bytes, whatever the type.
bool trusts_old_bounds(const Leaf& leaf) { return leaf.physical < Physical::kByteArray && !leaf.type.is_unsigned(); }

ChunkStatistics parse_statistics(const Leaf& leaf, const ColumnChunk& chunk) {
  enum : uint8_t { kOldMax = 1, kOldMin, kNumNulls, kNumDistinct, kMax, kMin };
  ChunkStatistics statistics;
  std::array<StoredBound, kMin + 1> bounds;
  ThriftReader thrift(chunk.statistics);
  thrift.read_struct([&](int id) {
    if (id == kOldMax || id == kOldMin || id == kMax || id == kMin) {
      bounds[id] = thrift.read_binary();
    } else if (id == kNumNulls || id == kNumDistinct) {
      const auto count = static_cast<uint64_t>(thrift.read_integer());
      if (count <= chunk.num_values) (id == kNumNulls ? statistics.num_nulls : statistics.num_distinct) = count;
    } else {
      thrift.skip();
    }
  });
  if (!leaf.has_known_order) return statistics;
  const bool uses_old = !bounds[kMin] && !bounds[kMax] && trusts_old_bounds(leaf);
  std::optional<Value> min = decode_bound(leaf, bounds[uses_old ? kOldMin : kMin]);
  std::optional<Value> max = decode_bound(leaf, bounds[uses_old ? kOldMax : kMax]);
  if (min && max && min->compare(*max) <= 0) {
    statistics.min = std::move(min);
    statistics.max = std::move(max);
  }
  return statistics;
}

}  // namespace

ChunkStatistics read_statistics(const Leaf& leaf, const ColumnChunk& chunk) {
  ChunkStatistics statistics;
  try {
    if (!chunk.statistics.empty()) statistics = parse_statistics(leaf, chunk);
  } catch (const Error&) {
    statistics = {};  // The rows can be read without them.
  }
  if (leaf.max_definition == 0) statistics.num_nulls = 0;
  return statistics;
}

ColumnSummary summarize_chunk(const Leaf& leaf, const ColumnChunk& chunk) {
  ChunkStatistics statistics = read_statistics(leaf, chunk);
  if (statistics.max && leaf.type.is_floating()) statistics.max = Value::from_double(leaf.type, NAN);
  return {.min = std::move(statistics.min),
          .max = std::move(statistics.max),
          .may_have_nulls = statistics.num_nulls != 0,
          .may_have_values = statistics.num_nulls != chunk.num_values};
}

}  // namespace quern::parquet
