#include "quern/expr/operand.h"

#include "quern/expr/null_rows.h"
#include "quern/vector/vector_ops.h"

namespace quern {

Operand::Operand(const VectorPtr& vector, MemoryPool& pool)
    : flat_(vector->is_constant() ? vector->base() : flatten(vector, pool)),
      validity_(vector->is_constant() ? validity_of(vector, pool) : flat_->validity_buffer()),
      is_constant_(vector->is_constant()) {}

VectorPtr as_int64(const VectorPtr& vector, MemoryPool& pool) {
  const Storage storage = vector->type().storage();
  if (storage == Storage::kInt64) return vector;
  if (vector->encoding() == Encoding::kNarrow) return vector->base();
  const bool always_fits = storage_width(storage) < sizeof(int64_t);
  const std::optional<Bounds> bounds = always_fits ? vector->bounds() : measure_bounds(vector);
  if (!always_fits && !bounds) return nullptr;

  const Operand operand(vector, pool);
  const size_t size = operand.is_constant() ? 1 : vector->size();
  const MutableVectorPtr result = Vector::flat(TypeId::kBigInt, size, pool);
  visit_integer_storage(storage, [&]<typename T>() {
    const T* __restrict values = operand.values<T>();
    auto* __restrict out = result->mutable_values<int64_t>();
    for (size_t row = 0; row < size; ++row) out[row] = static_cast<int64_t>(values[row]);
  });
  result->set_validity(operand.flat().validity_buffer());
  result->set_bounds(bounds);
  return operand.is_constant() ? Vector::constant(result, vector->size()) : result;
}

MutableVectorPtr make_int64_result(const Type& type, size_t size, MemoryPool& pool) {
  return Vector::flat(type.storage() == Storage::kInt64 ? type : Type(TypeId::kBigInt), size, pool);
}

VectorPtr finish_int64_result(const Type& type, VectorPtr result) {
  return type.storage() == Storage::kInt64 ? result : Vector::narrow(type, std::move(result));
}

}  // namespace quern
