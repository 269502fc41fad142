#include "quern/vector/vector_ops.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "quern/memory/pool_array.h"
#include "quern/vector/bounds.h"
#include "quern/vector/decoded_vector.h"
#include "quern/vector/inherit.h"
#include "quern/vector/value.h"
#include "quern/vector/vector_builder.h"

namespace quern {
namespace {

/// Moves a value without the alignment that uint128_t would ask of the memory.
template <typename T>
void move_value(const uint8_t* from, size_t from_row, uint8_t* to, size_t to_row) {
  std::memcpy(to + to_row * sizeof(T), from + from_row * sizeof(T), sizeof(T));
}

Buffer gather_values(const Buffer& values, size_t width, Rows rows, MemoryPool& pool) {
  Buffer gathered = Buffer::allocate(rows.size() * width, pool);
  visit_width(width, [from = values.data(), to = gathered.data(), rows]<typename T>() {
    const size_t count = rows.size();
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) move_value<T>(from, rows[i], to, i);
  });
  return gathered;
}

/// Empty if none of the rows is NULL.
Buffer gather_validity(const uint64_t* validity, Rows rows, MemoryPool& pool) {
  if (validity == nullptr) return {};
  Buffer gathered = Buffer::of<uint64_t>(bits::num_words(rows.size()), pool);
  uint64_t nulls = 0;
  for (size_t base = 0; base < rows.size(); base += 64) {
    const size_t count = std::min<size_t>(64, rows.size() - base);
    uint64_t word = 0;
    for (size_t i = 0; i < count; ++i) word |= uint64_t{bits::test(validity, rows[base + i])} << i;
    gathered.as<uint64_t>()[base / 64] = word;
    nulls |= ~word & bits::low_mask(count);
  }
  return nulls == 0 ? Buffer() : gathered;
}

template <typename MapField>
void map_fields(const Vector& from, Vector& to, MapField&& map_field) {
  if (from.type() != TypeId::kStruct) return;
  std::vector<VectorPtr> fields;
  fields.reserve(from.children().size());
  for (const VectorPtr& field : from.children()) fields.push_back(map_field(field));
  to.set_children(std::move(fields));
}

MutableVectorPtr take_flat(const Vector& flat, Rows rows, MemoryPool& pool) {
  const size_t width = storage_width(flat.type().storage());
  MutableVectorPtr taken = Vector::flat(flat.type(), rows.size(),
                                        width == 0 ? Buffer() : gather_values(flat.values_buffer(), width, rows, pool),
                                        gather_validity(flat.validity(), rows, pool));
  inherit(flat, *taken);
  map_fields(flat, *taken, [&](const VectorPtr& field) { return take(field, rows, pool); });
  return taken;
}

/// Takes the first row for each gap, and then makes those NULL. Requires a first row, and no struct.
VectorPtr take_flat_or_null(const Vector& flat, Rows rows, MemoryPool& pool) {
  const size_t size = rows.size();
  PoolArray<uint32_t> sources(pool, size);
  PoolArray<uint8_t> is_given(pool, size);
  std::transform(rows.begin(), rows.end(), sources.data(), [](uint32_t row) { return row != kNoRow ? row : 0; });
  std::transform(rows.begin(), rows.end(), is_given.data(), [](uint32_t row) { return row != kNoRow; });
  const Buffer given = Buffer::of<uint64_t>(bits::num_words(size), pool);
  bits::from_bytes(is_given.data(), size, given.as<uint64_t>());
  const MutableVectorPtr taken = take_flat(flat, sources, pool);
  taken->set_validity(intersect_validity(taken->validity_buffer(), given, size, pool));
  const auto empty_gaps = [&]<typename T>(T* values) {
    bits::for_each<false>(given.as<uint64_t>(), size, [values](size_t row) { values[row] = {}; });
  };
  if (flat.type().storage() == Storage::kString) empty_gaps(taken->mutable_values<StringRef>());
  if (flat.type().storage() == Storage::kList) empty_gaps(taken->mutable_values<ListEntry>());
  return taken;
}

VectorPtr repeat_first_row(const Vector& flat, size_t size, MemoryPool& pool) {
  MutableVectorPtr repeated = Vector::flat(flat.type(), size, pool);
  if (const size_t width = storage_width(flat.type().storage()); width > 0) {
    visit_width(width, [&]<typename T>() {
      std::fill_n(repeated->mutable_values<T>(), size, load_unaligned<T>(flat.values_buffer().data()));
    });
  }
  if (flat.is_null(0)) repeated->set_validity(Buffer::zeroed(bits::num_words(size) * 8, pool));
  inherit(flat, *repeated);
  map_fields(flat, *repeated,
             [&](const VectorPtr& field) { return Vector::constant(flatten(slice(field, 0, 1, pool), pool), size); });
  return repeated;
}

VectorPtr widen(const Vector& narrow, MemoryPool& pool) {
  const Vector& base = *narrow.base();
  MutableVectorPtr wide = Vector::flat(narrow.type(), narrow.size(), pool);
  std::copy_n(base.values<int64_t>(), base.size(), wide->mutable_values<int128_t>());
  wide->set_validity(base.validity_buffer());
  wide->set_bounds(base.bounds());
  return wide;
}

/// Rows of a vector that have not been gathered yet.
class PendingTake final : public LazyLoader {
 public:
  PendingTake(VectorPtr source, Buffer rows, size_t count, MemoryPool& pool)
      : source_(std::move(source)), rows_(std::move(rows)), count_(count), pool_(pool) {}

  VectorPtr load() override { return take(source_, {rows_.as<uint32_t>(), count_}, pool_); }
  VectorPtr load_rows(Rows rows) override {
    const Buffer composed = gather_values(rows_, sizeof(uint32_t), rows, pool_);
    return take(source_, {composed.as<uint32_t>(), rows.size()}, pool_);
  }

  const VectorPtr& source() const { return source_; }
  const Buffer& rows() const { return rows_; }

 private:
  VectorPtr source_;
  Buffer rows_;
  size_t count_;
  MemoryPool& pool_;
};

template <typename MapColumn>
Batch map_columns(const Batch& batch, size_t size, MapColumn&& map_column) {
  Batch result{size, {}};
  result.columns.reserve(batch.columns.size());
  for (const VectorPtr& column : batch.columns) result.columns.push_back(column ? map_column(column) : nullptr);
  return result;
}

/// Nested parts are put end to end and then reordered, since their elements must come together in one vector.
VectorPtr scatter_nested(const Type& type, size_t size, std::span<const ScatteredPart> parts, MemoryPool& pool) {
  VectorBuilder builder(type, pool, size + 1);
  builder.append_nulls(1);
  PoolArray<uint32_t> order(pool);
  order.assign(size, 0);
  for (const ScatteredPart& part : parts) {
    for (size_t i = 0; i < part.rows.size(); ++i) order[part.rows[i]] = static_cast<uint32_t>(builder.size() + i);
    builder.append(part.values, 0, part.rows.size());
  }
  return take(builder.finish(), order, pool);
}

void scatter_values(const DecodedVector& part, Rows rows, Vector& to) {
  visit_width(storage_width(to.type().storage()), [&, rows]<typename T>() {
    const uint8_t* from = part.base().values_buffer().data();
    uint8_t* values = to.values_buffer().data();
    if (part.is_identity()) {
      for (size_t i = 0; i < rows.size(); ++i) move_value<T>(from, i, values, rows[i]);
    } else if (part.is_constant()) {
      for (const uint32_t row : rows) move_value<T>(from, 0, values, row);
    } else {
      const uint32_t* indices = part.indices();
      for (size_t i = 0; i < rows.size(); ++i) move_value<T>(from, indices[i], values, rows[i]);
    }
  });
}

}  // namespace

VectorPtr flatten(const VectorPtr& vector, MemoryPool& pool) {
  switch (vector->encoding()) {
    case Encoding::kFlat:
      return vector;
    case Encoding::kConstant:
      return repeat_first_row(*vector->base(), vector->size(), pool);
    case Encoding::kDictionary:
      return take_flat(*vector->base(), {vector->indices(), vector->size()}, pool);
    case Encoding::kNarrow:
      return widen(*vector, pool);
    case Encoding::kLazy:
      return flatten(vector->loaded(), pool);
  }
  QUERN_UNREACHABLE();
}

VectorPtr take(const VectorPtr& vector, Rows rows, MemoryPool& pool) {
  switch (vector->encoding()) {
    case Encoding::kFlat:
      return take_flat(*vector, rows, pool);
    case Encoding::kConstant:
      return Vector::constant(vector->base(), rows.size());
    case Encoding::kDictionary:
      return Vector::dictionary(vector->base(), gather_values(vector->values_buffer(), sizeof(uint32_t), rows, pool),
                                rows.size());
    case Encoding::kNarrow:
      return Vector::narrow(vector->type(), take_flat(*vector->base(), rows, pool));
    case Encoding::kLazy: {
      VectorPtr taken = vector->loader() ? vector->loader()->load_rows(rows) : nullptr;
      return taken ? taken : take(vector->loaded(), rows, pool);
    }
  }
  QUERN_UNREACHABLE();
}

Batch take(const Batch& batch, Rows rows, MemoryPool& pool) {
  return map_columns(batch, rows.size(), [&](const VectorPtr& column) { return take(column, rows, pool); });
}

Batch take_lazily(const Batch& batch, const Buffer& rows, size_t count, MemoryPool& pool) {
  // Columns that wait on the same rows share the composed ones too.
  const uint8_t* composed_from = nullptr;
  Buffer composed;
  return map_columns(batch, count, [&](const VectorPtr& column) {
    if (column->is_constant()) return Vector::constant(column->base(), count);
    const auto* pending = dynamic_cast<const PendingTake*>(column->loader().get());
    if (pending != nullptr && pending->rows().data() != composed_from) {
      composed_from = pending->rows().data();
      composed = gather_values(pending->rows(), sizeof(uint32_t), {rows.as<uint32_t>(), count}, pool);
    }
    auto loader = pending != nullptr ? std::make_shared<PendingTake>(pending->source(), composed, count, pool)
                                     : std::make_shared<PendingTake>(column, rows, count, pool);
    return Vector::lazy(column->type(), count, std::move(loader));
  });
}

VectorPtr take_or_null(const VectorPtr& vector, Rows rows, MemoryPool& pool) {
  const size_t num_gaps = std::count(rows.begin(), rows.end(), kNoRow);
  if (num_gaps == 0) return flatten(take(vector, rows, pool), pool);
  if (vector->is_flat() && vector->type() != TypeId::kStruct && num_gaps < rows.size())
    return take_flat_or_null(*vector, rows, pool);
  PoolArray<uint32_t> sources(pool, rows.size());
  PoolArray<uint32_t> targets(pool, rows.size());
  size_t count = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    sources[count] = rows[i];
    targets[count] = static_cast<uint32_t>(i);
    count += rows[i] != kNoRow ? 1 : 0;
  }
  const ScatteredPart part{take(vector, {sources.data(), count}, pool), {targets.data(), count}};
  return scatter(vector->type(), rows.size(), {&part, 1}, pool);
}

VectorPtr slice(const VectorPtr& vector, size_t begin, size_t count, MemoryPool& pool) {
  QUERN_CHECK(begin + count <= vector->size());
  if (count == vector->size()) return vector;
  switch (vector->encoding()) {
    case Encoding::kConstant:
      return Vector::constant(vector->base(), count);
    case Encoding::kDictionary:
      return Vector::dictionary(
          vector->base(), vector->values_buffer().slice(begin * sizeof(uint32_t), count * sizeof(uint32_t)), count);
    case Encoding::kNarrow:
      return Vector::narrow(vector->type(), slice(vector->base(), begin, count, pool));
    case Encoding::kLazy:
      return slice(vector->loaded(), begin, count, pool);
    case Encoding::kFlat:
      break;
  }
  const size_t width = storage_width(vector->type().storage());
  MutableVectorPtr part = Vector::flat(
      vector->type(), count, width == 0 ? Buffer() : vector->values_buffer().slice(begin * width, count * width));
  if (vector->validity() != nullptr) bits::copy(vector->validity(), begin, part->mutable_validity(pool), 0, count);
  inherit(*vector, *part);
  map_fields(*vector, *part, [&](const VectorPtr& field) { return slice(field, begin, count, pool); });
  return part;
}

Batch slice(const Batch& batch, size_t begin, size_t count, MemoryPool& pool) {
  return map_columns(batch, count, [&](const VectorPtr& column) { return slice(column, begin, count, pool); });
}

VectorPtr scatter(const Type& type, size_t size, std::span<const ScatteredPart> parts, MemoryPool& pool) {
  if (type.is_nested()) return scatter_nested(type, size, parts, pool);
  size_t num_covered = 0;
  for (const ScatteredPart& part : parts) num_covered += part.rows.size();
  const bool has_gaps = num_covered < size;
  const size_t bytes = size * storage_width(type.storage());
  MutableVectorPtr result =
      has_gaps ? Vector::flat(type, size, Buffer::zeroed(bytes, pool), Buffer::zeroed(bits::num_words(size) * 8, pool))
               : Vector::flat(type, size, pool);
  bool is_ascii = true;
  std::optional<Bounds> bounds = kNoValues;
  for (const ScatteredPart& part : parts) {
    if (part.rows.empty()) continue;
    const DecodedVector decoded(part.values, pool);
    scatter_values(decoded, part.rows, *result);
    if (!has_gaps && decoded.may_have_nulls() && decoded.is_identity()) {
      uint64_t* validity = result->mutable_validity(pool);
      bits::for_each<false>(decoded.base().validity(), part.rows.size(),
                            [&](size_t i) { bits::clear(validity, part.rows[i]); });
    } else if (has_gaps || decoded.may_have_nulls()) {
      uint64_t* validity = result->mutable_validity(pool);
      for (size_t i = 0; i < part.rows.size(); ++i) bits::assign(validity, part.rows[i], !decoded.is_null(i));
    }
    result->keep_alive(decoded.base().string_buffers());
    is_ascii = is_ascii && decoded.base().is_ascii();
    bounds = merge_bounds(bounds, decoded.base().bounds());
  }
  result->set_ascii(is_ascii && type.storage() == Storage::kString);
  result->set_bounds(finish_bounds(bounds));
  return result;
}

VectorPtr make_vector(const Type& type, std::span<const Value> values, MemoryPool& pool) {
  VectorBuilder builder(type, pool, values.size());
  for (const Value& value : values) builder.append(value);
  const MutableVectorPtr vector = builder.finish();
  if (type.is_stored_as_integer()) vector->set_bounds(measure_bounds(vector));
  if (type.storage() == Storage::kString) vector->set_ascii(measure_ascii(vector));
  return vector;
}

VectorPtr all_null(const Type& type, size_t size, MemoryPool& pool) {
  return Vector::constant(Value::null(type), size, pool);
}

Buffer intersect_validity(const Buffer& left, const Buffer& right, size_t size, MemoryPool& pool) {
  if (!left || left.data() == right.data()) return right;
  if (!right) return left;
  const size_t num_words = bits::num_words(size);
  Buffer both = Buffer::of<uint64_t>(num_words, pool);
  std::transform(left.as<uint64_t>(), left.as<uint64_t>() + num_words, right.as<uint64_t>(), both.as<uint64_t>(),
                 std::bit_and<>());
  return both;
}

}  // namespace quern
