#include "quern/expr/eval/frame.h"

#include "quern/vector/vector_ops.h"

namespace quern::eval {

VectorPtr Frame::column(const ColumnSlot& slot) { return load(column_maybe_lazy(slot)); }

VectorPtr Frame::column_maybe_lazy(const ColumnSlot& slot) {
  if (batch_ != nullptr) return batch_->columns[slot.position];
  for (const BoundColumn& column : columns_) {
    if (column.id == slot.id) return column.values;
  }
  QUERN_CHECK(parent_ != nullptr);
  bind(slot.id, take(parent_->column_maybe_lazy(slot), rows_, *pool_));
  return columns_.back().values;
}

const Frame::Result* Frame::find_result(const void* key) {
  for (auto result = results_.rbegin(); result != results_.rend(); ++result) {
    if (result->key == key) return &*result;
  }
  const Result* inherited = parent_ != nullptr ? parent_->find_result(key) : nullptr;
  if (inherited == nullptr || !inherited->errors.empty()) return nullptr;
  remember(key, take(inherited->values, rows_, *pool_), RowErrors());
  return &results_.back();
}

VectorPtr Frame::recall(const void* key, RowErrors& errors) {
  const Result* result = find_result(key);
  if (result == nullptr) return nullptr;
  if (!result->errors.empty() && errors.keeps_messages() && !result->errors.keeps_messages()) return nullptr;
  errors.merge(result->errors);
  return result->values;
}

void Frame::remember(const void* key, VectorPtr values, RowErrors errors) {
  results_.push_back({key, std::move(values), std::move(errors)});
}

RowSet::RowSet(const Frame& frame)
    : size_(frame.size()), count_(size_), pool_(&frame.pool()), words_(frame.make_bitmap()) {
  for (size_t i = 0; i < frame.num_words(); ++i) words_.as<uint64_t>()[i] = bits::low_mask(size_ - i * 64);
}

RowSet::RowSet(const RowSet& rows, const uint64_t* mask)
    : size_(rows.size_), count_(0), pool_(rows.pool_), words_(Buffer::of<uint64_t>(bits::num_words(size_), *pool_)) {
  update(rows.words(), mask, 0);
}

void RowSet::update(const uint64_t* from, const uint64_t* mask, uint64_t flip) {
  auto* words = words_.as<uint64_t>();
  size_t count = 0;
  for (size_t i = 0, end = bits::num_words(size_); i < end; ++i) {
    words[i] = from[i] & (mask[i] ^ flip);
    count += std::popcount(words[i]);
  }
  if (count != count_) positions_ = {};
  count_ = count;
}

Rows RowSet::positions() {
  if (!positions_) {
    positions_ = Buffer::of<uint32_t>(count_, *pool_);
    bits::to_positions(words(), size_, positions_.as<uint32_t>());
  }
  return {positions_.as<uint32_t>(), count_};
}

}  // namespace quern::eval
