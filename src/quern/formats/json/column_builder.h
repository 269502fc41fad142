// formats/json/column_builder.h: collects JSON values of one shape into a vector.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quern/formats/json/shape.h"
#include "quern/memory/arena.h"
#include "quern/memory/pool_array.h"

namespace quern::json {

/// Thrown for a value that its shape does not hold.
struct Misfit {
  const char* record;  // Where in the chunk it came from.
  std::string problem;
  bool is_final = false;  // No shape would hold it.
};

class ColumnBuilder {
 public:
  /// Of a struct, only the `wanted` fields are kept, if given. Lifetime: the shape and the reader must outlive it.
  ColumnBuilder(const Shape& shape, const SpellingReader& reader, MemoryPool& pool,
                const std::vector<size_t>* wanted = nullptr);

  /// A null pointer is NULL. With `ignores_new_keys`, a key that the shape lacks is no misfit at this level.
  void append(const JsonNode* node, const char* record, bool ignores_new_keys = false);
  /// Both leave it empty.
  VectorPtr finish();
  std::vector<VectorPtr> finish_fields();

 private:
  void append_text(std::string_view text, const char* record);
  void append_members(const JsonNode* node, const char* record, bool ignores_new_keys);
  void append_elements(const JsonNode* node, const char* record);
  VectorPtr finish_texts();
  [[noreturn]] void refuse(std::string_view text, const char* record) const;

  const Shape* shape_;
  const SpellingReader* reader_;
  MemoryPool* pool_;
  Type type_;
  PoolArray<uint8_t> is_valid_;  // Of nested values.
  PoolArray<ListEntry> lists_;
  PoolArray<std::string_view> texts_;  // Of scalars, or a map's keys.
  PoolArray<const char*> records_;     // Of each text.
  Arena arena_;
  std::vector<ColumnBuilder> children_;
  std::vector<size_t> child_of_field_;  // For a struct; past the last child if the field is not wanted.
  std::vector<const JsonNode*> members_;
};

}  // namespace quern::json
