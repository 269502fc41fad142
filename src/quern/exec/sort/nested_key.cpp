#include "quern/exec/sort/nested_key.h"

#include <string>

#include "quern/exec/sort/ordered_number.h"
#include "quern/vector/compare.h"
#include "quern/vector/vector_builder.h"

namespace quern {
namespace {

// Each value starts with a marker. The end of a list sorts before any element, and NULL after.
constexpr char kEnd = 0;
constexpr char kValue = 1;
constexpr char kNull = 2;

template <typename T>
void append_scalar(const T& value, std::string& key) {
  if constexpr (std::is_same_v<T, StringRef>) {
    for (const char c : value.view()) {
      key += c;
      if (c == kEnd) key += kValue;  // Two zeros end the string.
    }
    key.append(2, kEnd);
  } else {
    const uint128_t number = ordered_number(value);
    for (size_t byte = sizeof(T); byte-- > 0;) key += static_cast<char>(number >> (8 * byte));
  }
}

void append_row(const Vector& vector, size_t row, std::string& key) {
  const StoredRow stored = locate(vector, row);
  key += stored.is_null() ? kNull : kValue;
  if (stored.is_null()) return;
  if (vector.type().storage() == Storage::kStruct) {
    for (const VectorPtr& field : stored.flat->children()) append_row(*field, stored.row, key);
  } else if (vector.type().storage() == Storage::kList) {
    const auto list = stored.get<ListEntry>();
    for (size_t i = 0; i < list.size; ++i) append_row(*stored.flat->children()[0], list.offset + i, key);
    key += kEnd;
  } else {
    visit_storage(vector.type().storage(), [&]<typename T>() { append_scalar(stored.get<T>(), key); });
  }
}

}  // namespace

VectorPtr encode_nested_key(const VectorPtr& vector, MemoryPool& pool) {
  const MutableVectorPtr keys = Vector::flat(TypeId::kBlob, vector->size(), pool);
  Arena text(pool);
  std::string key;
  for (size_t row = 0; row < vector->size(); ++row) {
    key.clear();
    append_row(*vector, row, key);
    if (key.size() > StringRef::kMaxSize) fail(ErrorCode::kOutOfRange, "a sort key is larger than 2 GiB");
    keys->mutable_values<StringRef>()[row] = copy_string(key, text);
    if (key[0] == kNull) keys->set_null(row, pool);
  }
  keys->keep_alive(text.chunks());
  return keys;
}

}  // namespace quern
