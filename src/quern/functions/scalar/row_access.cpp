#include "quern/functions/scalar/row_access.h"

namespace quern::scalar {

void check_list_size(uint128_t num_elements) {
  if (num_elements > kMaxListElements)
    fail(ErrorCode::kOutOfRange, "A list cannot have more than {} elements", kMaxListElements);
}

Arguments::Arguments(const KernelInput& input) {
  args_.reserve(input.args.size());
  for (const VectorPtr& arg : input.args) may_have_nulls_ |= args_.emplace_back(arg, input.pool).may_have_nulls();
}

Arguments::~Arguments() = default;

MutableVectorPtr make_flat(const Type& type, size_t size, Buffer values, Rows null_rows, MemoryPool& pool) {
  MutableVectorPtr vector = size == 0 ? Vector::flat(type, 0, pool) : Vector::flat(type, size, std::move(values));
  if (null_rows.empty()) return vector;
  uint64_t* validity = vector->mutable_validity(pool);
  for (const uint32_t row : null_rows) bits::clear(validity, row);
  return vector;
}

MutableVectorPtr TextColumnWriter::finish(const Type& type, const Vector* shared) {
  MutableVectorPtr vector = rows_.finish(type);
  vector->keep_alive(text_.buffers());
  if (shared != nullptr) {
    vector->keep_alive(shared->string_buffers());
    vector->set_ascii(shared->is_ascii());
  }
  return vector;
}

MutableVectorPtr ListWriter::finish(const Type& type, VectorPtr elements) {
  MutableVectorPtr vector = rows_.finish(type);
  vector->set_children({std::move(elements)});
  return vector;
}

MutableVectorPtr make_struct(const Type& type, size_t size, std::vector<VectorPtr> fields, MemoryPool& pool) {
  MutableVectorPtr vector = Vector::flat(type, size, pool);
  vector->set_children(std::move(fields));
  return vector;
}

}  // namespace quern::scalar
