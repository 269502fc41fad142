#include "quern/formats/memory/live_rows.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "quern/base/error.h"
#include "quern/formats/memory/packed_column.h"
#include "quern/vector/take_where.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// Requires that over `number` bits are set.
size_t position_of_set_bit(const uint64_t* words, size_t number) {
  size_t word = 0;
  for (; number >= static_cast<size_t>(std::popcount(words[word])); ++word) number -= std::popcount(words[word]);
  uint64_t rest = words[word];
  for (; number > 0; --number) rest &= rest - 1;
  return word * 64 + std::countr_zero(rest);
}

class LiveRows final : public LazyLoader {
 public:
  LiveRows(VectorPtr stored, Buffer live, size_t count, MemoryPool& pool)
      : stored_(std::move(stored)), live_(std::move(live)), count_(count), pool_(pool) {}

  VectorPtr load() override { return take_where(stored_, live_.as<uint64_t>(), count_, pool_); }

  VectorPtr load_rows(Rows rows) override {
    const PoolArray<uint32_t> positions = positions_of(live_.as<uint64_t>(), stored_->size(), pool_);
    PoolArray<uint32_t> picked(pool_, rows.size());
    std::ranges::transform(rows, picked.begin(), [&](uint32_t row) { return positions[row]; });
    return take(stored_, picked, pool_);
  }

  VectorPtr slice(size_t begin, size_t count) const {
    return read_live_rows(stored_, live_.as<uint64_t>(), begin, count, pool_);
  }

 private:
  VectorPtr stored_;
  Buffer live_;
  size_t count_;
  MemoryPool& pool_;
};

}  // namespace

VectorPtr read_live_rows(const VectorPtr& stored, const uint64_t* live, size_t begin, size_t count, MemoryPool& pool) {
  QUERN_CHECK(count > 0);
  const size_t first = position_of_set_bit(live, begin);
  const size_t size = position_of_set_bit(live, begin + count - 1) + 1 - first;
  VectorPtr values = PackedColumn::slice_lazily(stored, first, size, pool);
  if (size == count) return values;
  Buffer own_live = Buffer::zeroed(bits::num_words(size) * sizeof(uint64_t), pool);
  bits::copy(live, first, own_live.as<uint64_t>(), 0, size);
  return Vector::lazy(stored->type(), count,
                      std::make_shared<LiveRows>(std::move(values), std::move(own_live), count, pool));
}

VectorPtr slice_chunk_column(const VectorPtr& column, size_t begin, size_t count, MemoryPool& pool) {
  const auto* live = dynamic_cast<const LiveRows*>(column->loader().get());
  return live != nullptr ? live->slice(begin, count) : PackedColumn::slice_lazily(column, begin, count, pool);
}

}  // namespace quern
