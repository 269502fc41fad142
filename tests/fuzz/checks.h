// What the fuzzers require of errors and of vectors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "quern/base/error.h"
#include "quern/base/utf8.h"
#include "quern/vector/value.h"
#include "quern/vector/vector.h"

namespace quern::fuzzing {

/// False if the input was refused. An internal error goes on, and ends the program with its message.
inline bool attempt(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInternal) throw;
    return false;
  }
}

inline void check_strings(const Vector& flat) {
  const auto* strings = flat.values<StringRef>();
  for (size_t row = 0; row < flat.size(); ++row) {
    const std::string text(strings[row].view());  // The copy shows ASan every byte, also behind a NULL.
    QUERN_CHECK(flat.type() != TypeId::kVarchar || is_utf8(text));
    if (flat.is_null(row)) continue;
    QUERN_CHECK(strings[row] == StringRef(text));
    QUERN_CHECK(!flat.is_ascii() || std::none_of(text.begin(), text.end(), [](char byte) { return byte & 0x80; }));
  }
}

inline void check_bounds(const Vector& flat, Bounds bounds) {
  visit_integer_storage(flat.type().storage(), [&]<typename T>() {
    const T* values = flat.values<T>();
    for (size_t row = 0; row < flat.size(); ++row) {
      const auto value = static_cast<int128_t>(values[row]);
      QUERN_CHECK(flat.is_null(row) || (value >= bounds.min && value <= bounds.max));
    }
  });
}

/// The invariants of vector/vector.h, on which operators rely without a look.
inline void check_vector(const Vector& vector) {
  if (!vector.is_flat()) {
    const Vector& base = *vector.base();
    QUERN_CHECK(base.is_flat());
    if (vector.is_dictionary()) {
      for (const uint32_t index : Rows(vector.indices(), vector.size())) QUERN_CHECK(index < base.size());
    }
    return check_vector(base);
  }
  const Storage storage = vector.type().storage();
  if (storage == Storage::kString) check_strings(vector);
  if (const std::optional<Bounds>& bounds = vector.bounds()) check_bounds(vector, *bounds);
  for (const VectorPtr& child : vector.children()) {
    check_vector(*child);
    QUERN_CHECK(storage == Storage::kList || child->size() == vector.size());
    for (size_t row = 0; row < vector.size(); ++row) {
      if (storage == Storage::kList) {
        const ListEntry list = vector.values<ListEntry>()[row];
        QUERN_CHECK(list.size == 0 || uint64_t{list.offset} + list.size <= child->size());
      } else if (vector.is_null(row)) {
        QUERN_CHECK(child->value_at(row).is_null());
      }
    }
  }
}

}  // namespace quern::fuzzing
