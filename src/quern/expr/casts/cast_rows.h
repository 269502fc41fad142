// expr/casts/cast_rows.h: the families of casts behind cast_vector(), and the row loop that they share.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>

#include "quern/expr/cast.h"
#include "quern/expr/string_writer.h"

namespace quern::casts {

/// Between numbers and booleans. Takes flat and narrow vectors; all others take only flat ones.
VectorPtr cast_number(const VectorPtr& vector, const Type& to, const CastContext& context);
/// Between dates, times and timestamps.
VectorPtr cast_time(const Vector& flat, const Type& to, const CastContext& context);
/// From or to TIMETZ.
VectorPtr cast_time_with_offset(const Vector& flat, const Type& to, const CastContext& context);
/// To VARCHAR, and from it to types that are not nested.
VectorPtr cast_to_text(const Vector& flat, const CastContext& context);
VectorPtr cast_from_text(const Vector& flat, const Type& to, const CastContext& context);
/// From VARCHAR or BLOB.
VectorPtr cast_to_logical(const Vector& flat, const Type& to, const CastContext& context);
/// Between UUID and BLOB.
VectorPtr cast_uuid_bytes(const Vector& flat, const Type& to, const CastContext& context);
/// Between lists, maps and structs.
VectorPtr cast_nested(const Vector& flat, const Type& to, const CastContext& context);
/// The same from a map whose keys have been checked.
VectorPtr cast_map(const Vector& flat, const Type& to, const CastContext& context);
VectorPtr cast_text_to_nested(const Vector& flat, const Type& to, const CastContext& context);
VectorPtr cast_to_json(const Vector& flat, const CastContext& context);
VectorPtr cast_from_json(const Vector& flat, const Type& to, const CastContext& context);

/// Records that the row of `source` has no value of type `to`.
void report_failure(const Vector& source, size_t row, const Type& to, const CastContext& context);

/// Calls convert(const From&), which returns std::optional<To>, for each row that is not NULL.
template <typename From, typename To, typename Convert>
MutableVectorPtr cast_rows(const Vector& flat, const Type& to, const CastContext& context, Convert&& convert) {
  MutableVectorPtr result = Vector::flat(to, flat.size(), context.pool);
  result->set_validity(flat.validity_buffer());
  const From* values = flat.values<From>();
  To* out = result->mutable_values<To>();
  const uint64_t* valid = flat.validity();
  const size_t size = flat.size();
  if (valid != nullptr) std::fill_n(out, size, To{});
  for (size_t base = 0; base < size; base += 64) {
    uint64_t left = (valid != nullptr ? valid[base / 64] : ~uint64_t{0}) & bits::low_mask(size - base);
    for (; left != 0; left &= left - 1) {
      const size_t row = base + std::countr_zero(left);
      if (const auto value = convert(values[row])) [[likely]] {
        out[row] = static_cast<To>(*value);
      } else {
        out[row] = To{};
        result->set_null(row, context.pool);
        report_failure(flat, row, to, context);
      }
    }
  }
  return result;
}

/// For a convert(From) that takes any bits and cannot fail, in a loop that the compiler can vectorize.
template <typename From, typename To, typename Convert>
MutableVectorPtr convert_all(const Vector& flat, const Type& to, MemoryPool& pool, Convert convert) {
  MutableVectorPtr result = Vector::flat(to, flat.size(), pool);
  const From* __restrict values = flat.values<From>();
  To* __restrict out = result->mutable_values<To>();
  for (size_t row = 0, size = flat.size(); row < size; ++row) out[row] = static_cast<To>(convert(values[row]));
  result->set_validity(flat.validity_buffer());
  return result;
}

/// Calls write(row, StringWriter&), which returns the finished string, for each row that is not NULL.
template <typename Write>
MutableVectorPtr write_strings(const Vector& flat, const Type& to, MemoryPool& pool, Write&& write) {
  MutableVectorPtr result = Vector::flat(to, flat.size(), pool);
  result->set_validity(flat.validity_buffer());
  StringWriter writer(pool);
  for (size_t row = 0; row < flat.size(); ++row) {
    result->mutable_values<StringRef>()[row] = flat.is_null(row) ? StringRef() : StringRef(write(row, writer));
  }
  result->keep_alive(writer.buffers());
  return result;
}

}  // namespace quern::casts
