#include "quern/formats/memory/chunk.h"

#include <algorithm>
#include <map>
#include <utility>

#include "quern/expr/state/hashed_index.h"
#include "quern/formats/memory/live_rows.h"
#include "quern/formats/memory/packed_column.h"
#include "quern/vector/footprint.h"
#include "quern/vector/null_counts.h"
#include "quern/vector/take_where.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kFullColumnBytes = 2 << 20;
/// A column of fewer rows may stay in the processor's cache, and is then quickest to read as it is.
constexpr size_t kFirstPackedRow = 1 << 20;

/// A quarter of the memory or less, and filters and groupings then work on each distinct value once.
VectorPtr as_dictionary_if_few(const VectorPtr& strings, MemoryPool& pool) {
  constexpr size_t kMaxEntries = 1024;
  constexpr size_t kLeastRowsForEach = 8;
  constexpr size_t kStep = 512;
  const size_t size = strings->size();
  if (size < 2 * kStep || flat_bytes({size, {strings}}) > 2 * kFullColumnBytes) return strings;
  ValueSlots entries(strings->type(), pool);
  HashedIndex index(pool);
  index.reset(0);
  GroupLookup lookup(pool);
  PoolArray<uint32_t> indices(pool);
  indices.reserve(size);
  for (size_t begin = 0; begin < size; begin += kStep) {
    const VectorPtr some = slice(strings, begin, std::min(kStep, size - begin), pool);
    index.find_or_add({&some, 1}, {&entries, 1}, lookup);
    if (entries.size() > std::min(kMaxEntries, size / kLeastRowsForEach) || lookup.new_rows.size() > kStep / 8 * 7)
      return strings;
    indices.append(lookup.ids);
  }
  VectorBuilder base(strings->type(), pool);
  base.append(entries.read(0, entries.size()));
  return Vector::dictionary(base.finish(), indices.release(), size);
}

}  // namespace

ChunkColumn::ChunkColumn(VectorBuilder& builder, size_t first_row, MemoryPool& pool)
    : size_(builder.size()), num_stored_(size_) {
  const MutableVectorPtr column = builder.finish();
  if (column->type().is_stored_as_integer()) {
    column->set_bounds(std::nullopt);  // Those of the inputs may be far wider.
    column->set_bounds(measure_bounds(column));
  } else if (column->type().storage() == Storage::kString) {
    column->set_ascii(measure_ascii(column));
  }
  bounds_ = column->bounds();
  stores_null_ = quern::has_null(*column);
  const bool is_text = column->type().storage() == Storage::kString;
  const VectorPtr values = is_text ? as_dictionary_if_few(column, pool) : column;
  if (first_row >= kFirstPackedRow && values->is_flat()) packed_ = PackedColumn::pack(values, pool);
  if (!packed_) values_ = KeptBatch::make({values->size(), {values}}, pool);
}

VectorPtr ChunkColumn::read(size_t begin, size_t count, MemoryPool& pool) const {
  const auto read_stored = [&](size_t first, size_t size) {
    return packed_ ? packed_->read(first, size, pool) : slice(values_->get().columns.front(), first, size, pool);
  };
  if (!live_rows_) return read_stored(begin, count);
  const VectorPtr live = flatten(live_rows_->get().columns.front(), pool);
  return read_live_rows(read_stored(0, num_stored_), live->values<uint64_t>(), begin, count, pool);
}

bool ChunkColumn::has_null(MemoryPool& pool) const {
  return stores_null_ && (!live_rows_ || quern::has_null(load(read(0, size_, pool)), pool));
}

KeptBatchPtr ChunkColumn::live_rows_without(Rows removed, MemoryPool& pool) const {
  const MutableVectorPtr words = Vector::flat(TypeId::kBigInt, bits::num_words(num_stored_), pool);
  uint64_t* live = words->mutable_values<uint64_t>();
  if (live_rows_) {
    std::copy_n(flatten(live_rows_->get().columns.front(), pool)->values<uint64_t>(), words->size(), live);
  } else {
    std::fill_n(live, words->size(), ~uint64_t{0});
  }
  const PoolArray<uint32_t> positions = positions_of(live, num_stored_, pool);
  for (const uint32_t row : removed) bits::clear(live, positions[row]);
  return KeptBatch::make({words->size(), {words}}, pool);
}

size_t ChunkColumn::bytes() const { return packed_ ? packed_->bytes() : values_->bytes(); }

Batch ChunkRows::load(MemoryPool& pool) const {
  Batch batch{.size = size};
  for (const ChunkColumn& column : columns) batch.columns.push_back(quern::load(column.read(0, size, pool)));
  return batch;
}

bool ChunkRows::is_full() const {
  return std::ranges::any_of(columns, [](const ChunkColumn& column) { return column.bytes() >= kFullColumnBytes / 2; });
}

ChunkRows ChunkRows::without(Rows removed, size_t first_row, MemoryPool& pool) const {
  ChunkRows kept{size - removed.size(), columns};
  std::map<KeptBatchPtr, KeptBatchPtr> successors;  // Columns that shared their bitmap go on doing so.
  for (ChunkColumn& column : kept.columns) {
    KeptBatchPtr& successor = successors[column.live_rows_];
    if (!successor) successor = column.live_rows_without(removed, pool);
    column.live_rows_ = successor;
    column.size_ = kept.size;
    if (2 * kept.size >= column.num_stored_) continue;
    const VectorPtr values = column.read(0, kept.size, pool);
    VectorBuilder copy(values->type(), pool);
    copy.append(values);
    column = ChunkColumn(copy, first_row, pool);
  }
  return kept;
}

void ChunkWriter::open_chunk(size_t expected_rows) {
  columns_.clear();
  for (const Field& field : fields_) columns_.emplace_back(field.type, pool_, expected_rows);
  column_bytes_.assign(fields_.size(), 0);
}

void ChunkWriter::append(const Batch& batch) {
  // The open chunk cannot move to disk, so one of very many columns is short.
  const size_t affordable_rows = pool_.limit() / 8 / sizeof(StringRef) / std::max<size_t>(fields_.size(), 1);
  for (size_t begin = 0; begin < batch.size;) {
    const size_t count = std::min(batch.size - begin, kMaxChunkRows - num_open_rows_);
    // After one chunk, expect another like it: columns that grow by doubling would waste memory.
    if (num_open_rows_ == 0) open_chunk(chunks_.empty() ? count : chunks_.back()->size);
    bool is_full = false;
    for (size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].append(batch.columns[i], begin, count);
      column_bytes_[i] += flat_bytes({batch.size, {batch.columns[i]}}) * count / batch.size;
      is_full |= column_bytes_[i] >= kFullColumnBytes;
    }
    begin += count;
    num_open_rows_ += count;
    if (is_full || num_open_rows_ >= std::min(kMaxChunkRows, affordable_rows)) close_chunk();
  }
}

void ChunkWriter::close_chunk() {
  ChunkRows chunk{.size = std::exchange(num_open_rows_, 0)};
  for (VectorBuilder& column : columns_) chunk.columns.emplace_back(column, first_open_row_, pool_);
  first_open_row_ += chunk.size;
  chunks_.push_back(std::make_shared<const ChunkRows>(std::move(chunk)));
}

std::vector<Chunk> ChunkWriter::finish() {
  if (num_open_rows_ > 0) close_chunk();
  return std::exchange(chunks_, {});
}

}  // namespace quern
