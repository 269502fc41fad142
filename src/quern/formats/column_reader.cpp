#include "quern/formats/column_reader.h"

#include <algorithm>

#include "quern/formats/kernels.h"
#include "quern/vector/compress_kernels.h"
#include "quern/vector/inherit.h"
#include "quern/vector/value.h"
#include "quern/vector/vector_builder.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

class ConstantReader final : public ColumnReader {
 public:
  explicit ConstantReader(VectorPtr base) : base_(std::move(base)) {}
  VectorPtr read(const RowSelection& selection) override { return Vector::constant(base_, selection.size()); }

 private:
  VectorPtr base_;
};

class RowNumberReader final : public ColumnReader {
 public:
  RowNumberReader(int64_t first, MemoryPool& pool) : first_(first), pool_(pool) {}

  VectorPtr read(const RowSelection& selection) override {
    const int64_t first = first_ + static_cast<int64_t>(selection.first);
    const MutableVectorPtr numbers = Vector::flat(TypeId::kBigInt, selection.size(), pool_);
    for (size_t i = 0; i < selection.size(); ++i) {
      numbers->mutable_values<int64_t>()[i] = first + static_cast<int64_t>(selection.rows ? (*selection.rows)[i] : i);
    }
    numbers->set_bounds(Bounds{first, first + static_cast<int64_t>(selection.span)});
    return numbers;
  }

 private:
  int64_t first_;
  MemoryPool& pool_;
};

size_t width_of(const Vector& vector) { return storage_width(vector.type().storage()); }

}  // namespace

std::unique_ptr<ColumnReader> make_constant_reader(const Value& value, MemoryPool& pool) {
  return std::make_unique<ConstantReader>(Vector::constant(value, 1, pool)->base());
}

std::unique_ptr<ColumnReader> make_row_number_reader(int64_t first, MemoryPool& pool) {
  return std::make_unique<RowNumberReader>(first, pool);
}

VectorPtr with_bounds(VectorPtr vector) {
  if (!vector->is_flat() || !vector->type().is_stored_as_integer() || vector->bounds()) return vector;
  const MutableVectorPtr measured = vector->share_as(vector->type());
  measured->set_bounds(measure_bounds(vector));
  return measured;
}

VectorPtr look_up_values(const VectorPtr& vector, MemoryPool& pool) {
  if (!vector->is_dictionary()) return vector;
  const Vector& base = *vector->base();
  const size_t size = vector->size();
  const MutableVectorPtr flat = Vector::flat(base.type(), size, pool);
  kernels::gather(base.values<void>(), base.size(), width_of(base), vector->indices(), size,
                  flat->mutable_values<void>());
  inherit(base, *flat);
  if (base.may_have_nulls()) {
    Buffer validity = Buffer::of<uint64_t>(bits::num_words(size), pool);
    kernels::find_other_codes(vector->indices(), size, static_cast<uint32_t>(base.size() - 1), validity.as<uint64_t>());
    if (bits::count(validity.as<uint64_t>(), size) < size) flat->set_validity(std::move(validity));
  }
  return flat;
}

VectorPtr concatenate(const Type& type, std::span<const VectorPtr> pieces, MemoryPool& pool) {
  if (pieces.size() == 1) return pieces.front();
  size_t size = 0;
  for (const VectorPtr& piece : pieces) size += piece->size();
  const auto shares_dictionary = [&](const VectorPtr& piece) {
    return piece->is_dictionary() && piece->base() == pieces.front()->base();
  };
  if (!pieces.empty() && std::all_of(pieces.begin(), pieces.end(), shares_dictionary)) {
    Buffer codes = Buffer::of<uint32_t>(size, pool);
    auto* next = codes.as<uint32_t>();
    for (const VectorPtr& piece : pieces) next = std::copy_n(piece->indices(), piece->size(), next);
    return Vector::dictionary(pieces.front()->base(), std::move(codes), size);
  }
  VectorBuilder builder(type, pool, size);
  for (const VectorPtr& piece : pieces) builder.append(piece);
  return builder.finish();
}

VectorPtr spread_flat(const VectorPtr& values, const Buffer& present, size_t num_rows, MemoryPool& pool) {
  if (values->size() == num_rows) return values;
  if (values->size() == 0) return flatten(all_null(values->type(), num_rows, pool), pool);
  const MutableVectorPtr spread = Vector::flat(values->type(), num_rows, pool);
  kernels::expand(values->values<void>(), width_of(*values), present.as<uint64_t>(), num_rows, 0,
                  spread->mutable_values<void>());
  spread->set_validity(present);
  inherit(*with_bounds(values), *spread);  // Values are quicker to measure without NULLs between them.
  return spread;
}

}  // namespace quern
