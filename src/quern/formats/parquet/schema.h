// formats/parquet/schema.h: a file's columns as SQL types, and how their values and levels are stored.
#pragma once

#include <string>
#include <vector>

#include "quern/formats/parquet/thrift.h"
#include "quern/vector/type.h"

namespace quern::parquet {

inline constexpr size_t kMaxSchemaDepth = 100;

/// Numbered as in the format.
enum class Physical : uint8_t { kBoolean, kInt32, kInt64, kInt96, kFloat, kDouble, kByteArray, kFixedBytes };

/// From a stored value to the SQL type's storage.
enum class Conversion : uint8_t {
  kNone,
  kResize,  // An integer of another width.
  kMillisToMicros,
  kNanosToMicros,
  kInt96,
  kBigEndian,  // Decimals and UUIDs.
  kFloat16,
  kInterval,
  kBytes,
};

/// A column that has pages.
struct Leaf {
  Type type;
  Physical physical = Physical::kBoolean;
  Conversion conversion = Conversion::kNone;
  uint32_t width = 0;  ///< Of a plain value; 0 for byte arrays, and 1 for booleans, which are unpacked first.
  uint32_t max_definition = 0;
  uint32_t max_repetition = 0;
  bool has_known_order = true;       ///< Whether bounds in statistics follow the order of `type`.
  bool has_true_null_counts = true;  ///< In statistics.
  bool has_true_exactness = true;    ///< Whether a bound that is marked as exact is in some row.
  bool is_top_level = true;
};

/// A value of a top-level column, or a part of one. It has a slot for each pair of levels of its first leaf where
/// repetition <= `repetition` and definition >= `slot_definition`.
struct SchemaNode {
  std::string name;
  Type type;
  std::vector<SchemaNode> children;  ///< As type.fields().
  uint32_t first_leaf = 0;
  uint32_t num_leaves = 0;
  uint32_t repetition = 0;
  uint32_t slot_definition = 0;
  uint32_t definition = 0;  ///< A slot with a lower level is NULL.
};

struct FileSchema {
  std::vector<SchemaNode> columns;  ///< Their names differ in more than case.
  std::vector<Leaf> leaves;
  std::vector<Field> fields;  ///< Of the columns.
  std::string origin;         ///< The bytes of the footer that it was made from.
};

/// Reads the footer's list of schema elements.
FileSchema read_schema(ThriftReader thrift);

}  // namespace quern::parquet
