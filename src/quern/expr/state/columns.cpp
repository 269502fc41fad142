#include "quern/expr/state/columns.h"

#include <numeric>
#include <string>

#include "quern/expr/null_rows.h"
#include "quern/expr/operand.h"
#include "quern/vector/compress_kernels.h"
#include "quern/vector/elements_in_order.h"
#include "quern/vector/take_where.h"
#include "quern/vector/vector_ops.h"

namespace quern {

VectorPtr as_bigint(const VectorPtr& vector, MemoryPool& pool) {
  const VectorPtr& loaded = load(vector);
  const VectorPtr lanes = as_int64(loaded->encoding() == Encoding::kNarrow ? loaded : flatten(loaded, pool), pool);
  return !lanes || lanes->type() == TypeId::kBigInt ? lanes : lanes->share_as(TypeId::kBigInt);
}

PoolArray<uint32_t> all_rows(size_t count, MemoryPool& pool) {
  PoolArray<uint32_t> rows(pool, count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Buffer validity_of(Columns vectors, MemoryPool& pool) {
  Buffer validity;
  for (const VectorPtr& vector : vectors) {
    if (vector->size() > 0)
      validity = intersect_validity(validity, validity_of(load(vector), pool), vector->size(), pool);
  }
  return validity;
}

PoolArray<uint32_t> rows_with_values(const VectorPtr& vector, MemoryPool& pool) {
  const Buffer validity = validity_of({&vector, 1}, pool);
  return validity ? positions_of(validity.as<uint64_t>(), vector->size(), pool) : all_rows(vector->size(), pool);
}

VectorPtr values_without_nulls(const VectorPtr& vector, MemoryPool& pool) {
  const Buffer validity = validity_of({&vector, 1}, pool);
  const uint64_t* kept = validity.as<uint64_t>();
  return validity ? take_where(load(vector), kept, bits::count(kept, vector->size()), pool) : load(vector);
}

PoolArray<uint32_t> all_in_one_group(size_t count, MemoryPool& pool) {
  PoolArray<uint32_t> ids(pool);
  ids.assign(count, 0);
  return ids;
}

Buffer validity_from_bytes(const uint8_t* is_valid, size_t count, MemoryPool& pool) {
  if (count == 0 || std::memchr(is_valid, 0, count) == nullptr) return {};
  Buffer validity = Buffer::of<uint64_t>(bits::num_words(count), pool);
  bits::from_bytes(is_valid, count, validity.as<uint64_t>());
  return validity;
}

VectorPtr make_presence(const uint8_t* is_present, size_t count, MemoryPool& pool) {
  return Vector::flat(TypeId::kBoolean, count, Buffer::zeroed(count, pool),
                      validity_from_bytes(is_present, count, pool));
}

Type tuple_type(std::span<const Type> types) {
  std::vector<Field> fields;
  for (const Type& type : types) fields.push_back({std::to_string(fields.size()), type});
  return Type::structure(std::move(fields));
}

VectorPtr make_tuples(const Type& type, Columns fields, MemoryPool& pool) {
  std::vector<VectorPtr> children;
  for (const VectorPtr& field : fields) children.push_back(load(field));
  MutableVectorPtr tuples = Vector::flat(type, fields.front()->size(), pool);
  tuples->set_children(std::move(children));
  return tuples;
}

ListElements::ListElements(const RowGroups& groups, const VectorPtr& lists, MemoryPool& pool) : ids(pool) {
  const VectorPtr flat = flatten(lists, pool);
  const ElementsInOrder elements(*flat);
  for (size_t row = 0; row < groups.size(); ++row) ids.resize(ids.size() + elements.size_of(row), groups.ids[row]);
  values = elements.gather(pool);
}

RowSubset::RowSubset(const RowGroups& groups, Columns columns, const uint64_t* kept, size_t count, MemoryPool& pool)
    : size_(static_cast<uint32_t>(count)), ids_(groups.ids.data()), own_ids_(pool) {
  for (const VectorPtr& column : columns) columns_.push_back(take_where(column, kept, count, pool));
  if (groups.run_ends.size() == 1) return;
  own_ids_.resize(count);
  kernels::compress(ids_, sizeof(uint32_t), kept, groups.size(), own_ids_.data());
  ids_ = own_ids_.data();
}

RowGroups RowSubset::groups() const {
  return {.ids = {ids_, size_}, .run_ends = own_ids_.empty() ? Rows(&size_, 1) : Rows()};
}

}  // namespace quern
