#include "quern/exec/aggregate/chunk.h"

#include "quern/base/positions.h"
#include "quern/exec/aggregate/groups.h"
#include "quern/expr/state/columns.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// Calls visitor.operator()<T>() with the unsigned integer of 1, 2 or 4 bytes.
template <typename Visitor>
void visit_offset(size_t width, Visitor&& visitor) {
  if (width == 1) return visitor.template operator()<uint8_t>();
  if (width == 2) return visitor.template operator()<uint16_t>();
  visitor.template operator()<uint32_t>();
}

}  // namespace

ShrunkBatch::ShrunkBatch(const Batch& batch, MemoryPool& pool) : size_(batch.size) {
  columns_.reserve(batch.columns.size());
  bounds_.reserve(batch.columns.size());
  for (const VectorPtr& vector : batch.columns) {
    const Column& column = columns_.emplace_back(shrink(vector, pool));
    bounds_.push_back(column.validity ? std::nullopt : column.bounds);
    resident_bytes_ += column.whole ? flat_bytes({size_, {column.whole}}) : column.offsets.size();
  }
  resident_bytes_ += sizeof(ShrunkBatch) + columns_.size() * sizeof(Column);
}

void ShrunkBatch::spill(std::shared_ptr<SpilledBatches>& blocks, MemoryPool& pool) {
  if (!blocks) {
    std::vector<Type> types;
    for (const Column& column : columns_) types.push_back(column.type);
    blocks = std::make_shared<SpilledBatches>(std::move(types));
  }
  block_ = blocks->num_blocks();
  blocks->append(expand(pool), pool);
  blocks_ = blocks;
  columns_ = std::vector<Column>();
  resident_bytes_ = 0;
}

ShrunkBatch::Column ShrunkBatch::shrink(const VectorPtr& vector, MemoryPool& pool) {
  Column column{vector, vector->type()};
  const VectorPtr values = column.type.is_stored_as_integer() ? as_bigint(vector, pool) : nullptr;
  if (!values) return column;
  column.validity = values->validity_buffer();
  column.bounds = measure_bounds(values);
  const auto min = static_cast<uint64_t>(column.bounds->min);
  const uint64_t span = static_cast<uint64_t>(column.bounds->max) - min;
  column.width = span <= UINT8_MAX ? 1 : span <= UINT16_MAX ? 2 : span <= UINT32_MAX ? 4 : 8;
  if (column.width == 8 || storage_width(column.type.storage()) < sizeof(int32_t)) return column;

  column.whole = nullptr;
  column.offsets = Buffer::allocate(values->size() * column.width, pool);
  visit_offset(column.width, [&]<typename Offset>() {
    std::transform(values->values<int64_t>(), values->values<int64_t>() + values->size(), column.offsets.as<Offset>(),
                   [min](int64_t value) { return static_cast<Offset>(static_cast<uint64_t>(value) - min); });
  });
  return column;
}

std::optional<Bounds> ShrunkBatch::bounds(size_t column) const { return bounds_[column]; }

Batch ShrunkBatch::expand(MemoryPool& pool) const {
  if (blocks_) return blocks_->read(block_, pool);
  Batch batch{size_};
  for (const Column& column : columns_) batch.columns.push_back(column.whole ? column.whole : expand(column, pool));
  return batch;
}

VectorPtr ShrunkBatch::expand(const Column& column, MemoryPool& pool) const {
  const size_t width = storage_width(column.type.storage());
  const bool is_narrow = column.type.storage() == Storage::kInt128;
  MutableVectorPtr result = Vector::flat(is_narrow ? TypeId::kBigInt : column.type, size_, pool);
  const auto add_offsets = [&]<typename T>(T* values) {
    visit_offset(column.width, [&]<typename Offset>() {
      std::transform(column.offsets.as<Offset>(), column.offsets.as<Offset>() + size_, values,
                     [min = static_cast<T>(column.bounds->min)](Offset offset) -> T { return min + offset; });
    });
  };
  if (width == sizeof(uint32_t)) {
    add_offsets(result->mutable_values<uint32_t>());
  } else if (width == sizeof(uint64_t) || is_narrow) {
    add_offsets(result->mutable_values<uint64_t>());
  } else {
    add_offsets(result->mutable_values<uint128_t>());
  }
  result->set_validity(column.validity);
  result->set_bounds(column.bounds);
  return is_narrow ? Vector::narrow(column.type, std::move(result)) : result;
}

GroupChunk GroupChunk::of(Groups& groups, size_t batch_size, MemoryPool& pool) {
  GroupChunk chunk;
  groups.for_each_states(batch_size, [&](const Batch& states) { chunk.batches.emplace_back(states, pool); });
  return chunk;
}

size_t GroupChunk::size() const {
  size_t size = 0;
  for (const ShrunkBatch& batch : batches) size += batch.size();
  return size;
}

size_t GroupChunk::resident_bytes() const {
  size_t bytes = 0;
  for (const ShrunkBatch& batch : batches) bytes += batch.resident_bytes();
  return bytes;
}

size_t GroupChunk::spill_some(MemoryPool& pool) {
  constexpr size_t kStepBytes = size_t{1} << 20;
  std::shared_ptr<SpilledBatches> blocks;
  size_t freed = 0;
  for (ShrunkBatch& batch : batches) {
    if (batch.resident_bytes() == 0 || freed >= kStepBytes) continue;
    freed += batch.resident_bytes();
    batch.spill(blocks, pool);
  }
  return freed;
}

std::optional<Bounds> GroupChunk::bounds(size_t column) const {
  Bounds all{INT64_MAX, INT64_MIN};
  for (const ShrunkBatch& batch : batches) {
    const std::optional<Bounds> bounds = batch.bounds(column);
    if (!bounds) return std::nullopt;
    all = {std::min(all.min, bounds->min), std::max(all.max, bounds->max)};
  }
  return all;
}

std::vector<std::optional<Bounds>> exclusive_parts(const std::vector<Bounds>& ranges) {
  std::vector<size_t> order = first_positions(ranges.size());
  std::sort(order.begin(), order.end(),
            [&](size_t left, size_t right) { return ranges[left].min < ranges[right].min; });
  std::vector<std::optional<Bounds>> parts(ranges.size());
  int128_t first_free = INT64_MIN;
  for (size_t i = 0; i < order.size(); ++i) {
    const Bounds& range = ranges[order[i]];
    const int128_t min = std::max<int128_t>(range.min, first_free);
    const int128_t max =
        i + 1 < order.size() ? std::min<int128_t>(range.max, int128_t{ranges[order[i + 1]].min} - 1) : range.max;
    if (min <= max) parts[order[i]] = Bounds{static_cast<int64_t>(min), static_cast<int64_t>(max)};
    first_free = std::max(first_free, int128_t{range.max} + 1);
  }
  return parts;
}

}  // namespace quern
