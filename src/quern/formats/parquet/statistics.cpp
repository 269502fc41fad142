#include "quern/formats/parquet/statistics.h"

#include <array>
#include <cmath>

#include "quern/base/utf8.h"
#include "quern/formats/parquet/conversion.h"

namespace quern::parquet {
namespace {

/// The format's first pair of bounds was compared as signed numbers or signed bytes, whatever the type.
bool trusts_old_bounds(const Leaf& leaf) { return leaf.physical < Physical::kByteArray && !leaf.type.is_unsigned(); }

/// Whether reading the rows would give just that. Bounds leave NaN out, and a read refuses what is not UTF-8, malformed
/// JSON and nanoseconds.
bool is_read_as_such(const Leaf& leaf, const Value& bound) {
  if (leaf.type == TypeId::kVarchar) return is_utf8(bound.bytes());
  return leaf.type.is_stored_as_integer() && leaf.conversion != Conversion::kNanosToMicros &&
         leaf.conversion != Conversion::kInt96;
}

ChunkStatistics parse_statistics(const Leaf& leaf, const ColumnChunk& chunk) {
  enum : uint8_t { kOldMax = 1, kOldMin, kNumNulls, kNumDistinct, kMax, kMin, kIsMaxExact, kIsMinExact };
  ChunkStatistics statistics;
  std::array<StoredBound, kMin + 1> bounds;
  ThriftReader thrift(chunk.statistics);
  thrift.read_struct([&](int id) {
    if (id == kOldMax || id == kOldMin || id == kMax || id == kMin) {
      bounds[id] = thrift.read_binary();
    } else if (id == kNumNulls || id == kNumDistinct) {
      const auto count = static_cast<uint64_t>(thrift.read_integer());
      if (count <= chunk.num_values) (id == kNumNulls ? statistics.num_nulls : statistics.num_distinct) = count;
    } else if ((id == kIsMaxExact || id == kIsMinExact) && thrift.is_bool()) {
      (id == kIsMaxExact ? statistics.is_max_exact : statistics.is_min_exact) = thrift.read_bool();
    } else {
      thrift.skip();
    }
  });
  const bool uses_old = !bounds[kMin] && !bounds[kMax] && trusts_old_bounds(leaf);
  ChunkStatistics decoded = decode_bounds(leaf, bounds[uses_old ? kOldMin : kMin], bounds[uses_old ? kOldMax : kMax]);
  statistics.min = std::move(decoded.min);
  statistics.max = std::move(decoded.max);
  return statistics;
}

}  // namespace

std::optional<Value> decode_bound(const Leaf& leaf, StoredBound stored) {
  if (!stored || leaf.type == TypeId::kNull) return std::nullopt;
  if (leaf.conversion == Conversion::kBytes) return Value::from_bytes(leaf.type, std::string(*stored));
  if (stored->empty() || (leaf.width != 0 && stored->size() != leaf.width)) return std::nullopt;
  return visit_storage(leaf.type.storage(), [&]<typename T>() -> std::optional<Value> {
    T value{};
    // Truncating keeps the order, so these are bounds of the truncated values too.
    try {
      convert_values(leaf, {reinterpret_cast<const uint8_t*>(stored->data()), stored->size(), 1}, true, &value);
    } catch (const Error&) {
      return std::nullopt;  // The rows can be read without it.
    }
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(value)) return std::nullopt;
    }
    return Value::from_stored(leaf.type, value);
  });
}

ChunkStatistics decode_bounds(const Leaf& leaf, StoredBound min, StoredBound max) {
  if (!leaf.has_known_order) return {};
  ChunkStatistics bounds{decode_bound(leaf, min), decode_bound(leaf, max)};
  if (!bounds.min || !bounds.max || bounds.min->compare(*bounds.max) > 0) return {};
  return bounds;
}

ChunkStatistics read_statistics(const Leaf& leaf, const ColumnChunk& chunk) {
  ChunkStatistics statistics;
  try {
    if (!chunk.statistics.empty()) statistics = parse_statistics(leaf, chunk);
  } catch (const Error&) {
    statistics = {};  // The rows can be read without them.
  }
  return statistics;
}

ExactSummary summarize_exactly(const Leaf& leaf, const ColumnChunk& chunk) {
  if (!leaf.is_top_level) return {};
  const ChunkStatistics stated = read_statistics(leaf, chunk);
  if (stated.num_nulls == chunk.num_values && leaf.max_definition > 0 && !stated.min)
    return {0, Value::null(leaf.type), Value::null(leaf.type)};
  ExactSummary summary;
  if (stated.num_nulls && leaf.has_true_null_counts && stated.is_min_exact.has_value()) {
    summary.num_values = chunk.num_values - *stated.num_nulls;
  }
  if (leaf.max_definition == 0) summary.num_values = chunk.num_values;
  if (!leaf.has_true_exactness || stated.num_nulls == chunk.num_values) return summary;
  if (stated.is_min_exact == true && stated.min && is_read_as_such(leaf, *stated.min)) summary.min = stated.min;
  if (stated.is_max_exact == true && stated.max && is_read_as_such(leaf, *stated.max)) summary.max = stated.max;
  return summary;
}

ColumnSummary summarize(const Leaf& leaf, ChunkStatistics statistics, uint64_t num_rows) {
  // Writers differ on whether a NULL struct counts.
  if (!leaf.is_top_level || !leaf.has_true_null_counts) statistics.num_nulls.reset();
  if (leaf.max_definition == 0) statistics.num_nulls = 0;
  if (statistics.max && leaf.type.is_floating()) statistics.max = Value::from_double(leaf.type, NAN);
  return {.min = std::move(statistics.min),
          .max = std::move(statistics.max),
          .may_have_nulls = statistics.num_nulls != 0,
          .may_have_values = statistics.num_nulls != num_rows};
}

}  // namespace quern::parquet
