#include "quern/formats/pages/columns.h"

#include <algorithm>

#include "quern/formats/pages/bytes.h"
#include "quern/memory/pool_array.h"
#include "quern/vector/compress_kernels.h"
#include "quern/vector/elements_in_order.h"
#include "quern/vector/null_counts.h"
#include "quern/vector/time_with_offset.h"
#include "quern/vector/vector_ops.h"

namespace quern::pages {
namespace {

template <typename T, typename Test>
void check_each(const Vector& flat, Test is_allowed) {
  const T* values = flat.values<T>();
  unsigned num_odd = 0;
  for (size_t row = 0, size = flat.size(); row < size; ++row) num_odd |= is_allowed(values[row]) ? 0 : 1;
  for (size_t row = 0; num_odd != 0 && row < flat.size(); ++row) {
    if (!flat.is_null(row) && !is_allowed(values[row]))
      damaged("{} is not a value of the type {}", values[row], flat.type().to_string());
  }
}

bool is_time(int64_t micros) { return micros >= 0 && micros <= kMicrosPerDay; }

}  // namespace

VectorPtr without_nulls(const VectorPtr& flat, MemoryPool& pool) {
  const size_t count = count_valid(*flat);
  if (count == flat->size()) return flat;
  if (flat->type().is_nested() || flat->type().storage() == Storage::kString) {
    PoolArray<uint32_t> rows(pool, flat->size());
    rows.resize(bits::to_positions(flat->validity(), flat->size(), rows.data()));
    return take(flat, rows, pool);
  }
  const MutableVectorPtr present = Vector::flat(flat->type(), count, pool);
  kernels::compress(flat->values<void>(), storage_width(flat->type().storage()), flat->validity(), flat->size(),
                    present->mutable_values<void>());
  return present;
}

VectorPtr spread(const VectorPtr& present, const Buffer& validity, size_t size, MemoryPool& pool) {
  if (present->size() == size) return present;
  const VectorPtr flat = flatten(present, pool);
  const MutableVectorPtr result = Vector::flat(flat->type(), size, pool);
  result->set_validity(validity);
  if (flat->validity() != nullptr) {
    uint64_t* own = result->mutable_validity(pool);
    size_t next = 0;
    bits::for_each(validity.as<uint64_t>(), size, [&](size_t row) { bits::assign(own, row, !flat->is_null(next++)); });
  }
  std::vector<VectorPtr> children = flat->children();
  if (flat->type() == TypeId::kStruct) {
    for (VectorPtr& field : children) field = spread(field, validity, size, pool);
  } else {
    kernels::expand(flat->values<void>(), storage_width(flat->type().storage()), validity.as<uint64_t>(), size, 0,
                    result->mutable_values<void>());
  }
  result->set_children(std::move(children));
  result->keep_alive(flat->string_buffers());
  result->set_ascii(flat->is_ascii());
  return result;
}

VectorPtr elements_of(const Vector& lists, MemoryPool& pool) {
  const ElementsInOrder elements(lists);
  check_page_size(elements.size());
  return elements.gather(pool);
}

VectorPtr make_entries(const Type& map, VectorPtr keys, VectorPtr values) {
  if (keys->size() != values->size()) damaged("maps have {} keys and {} values", keys->size(), values->size());
  const MutableVectorPtr entries = Vector::flat(map.element(), keys->size(), Buffer());
  entries->set_children({std::move(keys), std::move(values)});
  return entries;
}

void check_values(const Vector& flat, MemoryPool& pool) {
  switch (flat.type().id()) {
    case TypeId::kNull:
      if (count_valid(flat) > 0) damaged("a column of the type NULL has a value");
      return;
    case TypeId::kBoolean:
      return check_each<uint8_t>(flat, [](uint8_t value) { return value <= 1; });
    case TypeId::kEnum:
      return check_each<uint32_t>(flat, [size = flat.type().labels().size()](uint32_t code) { return code < size; });
    case TypeId::kTime:
      return check_each<int64_t>(flat, is_time);
    case TypeId::kTimeTz:
      return check_each<int64_t>(flat, [](int64_t stored) {
        const TimeWithOffset time = TimeWithOffset::unpack(stored);
        return is_time(time.micros) && time.offset >= -TimeWithOffset::kMaxOffset;
      });
    case TypeId::kMap:
      if (has_null(flat.children()[0]->children()[0], pool)) damaged("a map has a NULL key");
      return;
    default:
      return;
  }
}

}  // namespace quern::pages
