#include "quern/exec/spill/row_collection.h"
#include "quern/exec/spill/row_nested.h"

namespace quern {

RowReader::RowReader(RowLayoutPtr layout, std::vector<RowColumnFacts> facts, std::vector<Buffer> heaps)
    : layout_(std::move(layout)), facts_(std::move(facts)) {
  if (!heaps.empty()) text_ = Buffer::wrap(nullptr, 0, std::make_shared<std::vector<Buffer>>(std::move(heaps)));
}

template <typename RowAt>
VectorPtr RowReader::collect(size_t column, size_t count, bool may_have_nulls, RowAt row_at, MemoryPool& pool) const {
  const Type& type = layout_->types()[column];
  const size_t offset = layout_->offset(column);
  if (type.is_nested()) {
    NestedDecoder decoder(type, pool);
    for (size_t i = 0; i < count; ++i) decoder.append(load_unaligned<StringRef>(row_at(i) + offset).view());
    return decoder.finish(text_);
  }

  MutableVectorPtr result = Vector::flat(type, count, pool);
  visit_width(storage_width(type.storage()), [&]<typename T>() {
    uint8_t* out = result->mutable_values<uint8_t>();
    for (size_t i = 0, end = count, at = offset; i < end; ++i)
      std::memcpy(out + i * sizeof(T), row_at(i) + at, sizeof(T));
  });
  if (may_have_nulls) {
    PoolArray<uint8_t> valid(pool, count);
    uint8_t* out = valid.data();
    const size_t byte = layout_->nulls_offset() + column / 8;
    const unsigned bit = 1U << (column % 8);
    for (size_t i = 0; i < count; ++i) out[i] = ~row_at(i)[byte] & bit;
    Buffer validity = Buffer::of<uint64_t>(bits::num_words(count), pool);
    bits::from_bytes(out, count, validity.as<uint64_t>());
    if (bits::count(validity.as<uint64_t>(), count) < count) result->set_validity(std::move(validity));
  }
  if (type.storage() == Storage::kString) {
    result->set_ascii(facts_[column].is_ascii);
    if (text_) result->keep_alive(text_);
  }
  result->set_bounds(facts_[column].bounds);
  return result;
}

VectorPtr RowReader::gather(size_t column, RowPointers rows, MemoryPool& pool) const {
  return collect(
      column, rows.size(), facts_[column].has_nulls, [rows](size_t i) { return rows[i]; }, pool);
}

Batch RowReader::gather(RowPointers rows, MemoryPool& pool) const {
  Batch batch{rows.size(), {}};
  for (size_t column = 0; column < facts_.size(); ++column) batch.columns.push_back(gather(column, rows, pool));
  return batch;
}

VectorPtr RowReader::gather_or_null(size_t column, RowPointers rows, MemoryPool& pool) const {
  const Buffer null_row = Buffer::zeroed(layout_->width(), pool);
  null_row.data()[layout_->nulls_offset() + column / 8] = UINT8_MAX;
  const auto row_at = [rows, fallback = null_row.as<const uint8_t>()](size_t i) {
    return rows[i] ? rows[i] : fallback;
  };
  return collect(column, rows.size(), true, row_at, pool);
}

VectorPtr RowReader::read(size_t column, const uint8_t* first_row, size_t count, MemoryPool& pool) const {
  const auto row_at = [first_row, width = layout_->width()](size_t i) { return first_row + i * width; };
  return collect(column, count, facts_[column].has_nulls, row_at, pool);
}

Batch RowReader::read(const RowPage& page, size_t begin, size_t count, MemoryPool& pool) const {
  Batch batch{count, {}};
  for (size_t column = 0; column < facts_.size(); ++column) {
    batch.columns.push_back(read(column, page.row(begin), count, pool));
  }
  return batch;
}

}  // namespace quern
