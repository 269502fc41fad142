#include "quern/vector/take_where.h"

#include "quern/vector/compress_kernels.h"
#include "quern/vector/inherit.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

bool has_null_among(const Vector& flat, const uint64_t* kept) {
  uint64_t nulls = 0;
  for (size_t row = 0; flat.validity() != nullptr && row < flat.size(); row += 64)
    nulls |= kept[row / 64] & ~flat.validity()[row / 64] & bits::low_mask(flat.size() - row);
  return nulls != 0;
}

}  // namespace

PoolArray<uint32_t> positions_of(const uint64_t* bitmap, size_t size, MemoryPool& pool) {
  PoolArray<uint32_t> rows(pool, size);
  rows.resize(bits::to_positions(bitmap, size, rows.data()));
  return rows;
}

VectorPtr take_where(const VectorPtr& vector, const uint64_t* kept, size_t count, MemoryPool& pool) {
  constexpr size_t kSparseOneIn = 8;
  const auto take_listed = [&] { return take(vector, positions_of(kept, vector->size(), pool), pool); };
  if (count * kSparseOneIn < vector->size()) return take_listed();
  const Vector& from = *load(vector);
  const auto compress = [&](size_t width) {
    Buffer values = Buffer::allocate(count * width, pool);
    kernels::compress(from.values_buffer().data(), width, kept, from.size(), values.data());
    return values;
  };
  if (from.is_constant()) return Vector::constant(from.base(), count);
  if (from.is_dictionary()) return Vector::dictionary(from.base(), compress(sizeof(uint32_t)), count);
  if (!from.is_flat()) return Vector::narrow(from.type(), take_where(from.base(), kept, count, pool));
  if (from.type().is_nested() || has_null_among(from, kept)) return take_listed();
  MutableVectorPtr taken = Vector::flat(from.type(), count, compress(storage_width(from.type().storage())));
  inherit(from, *taken);
  return taken;
}

}  // namespace quern
