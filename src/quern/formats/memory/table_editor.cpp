#include "quern/formats/memory/table_editor.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "quern/base/sequences.h"
#include "quern/expr/state/columns.h"
#include "quern/vector/decoded_vector.h"
#include "quern/vector/footprint.h"
#include "quern/vector/take_where.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kLeastMaxBytes = 2 << 20;
constexpr size_t kGreatestMaxBytes = 256 << 20;

/// The first `count` rows, and the others. Requires some of both.
std::pair<Chunk, Chunk> cut(const ChunkRows& chunk, size_t count, size_t first_row, MemoryPool& pool) {
  const PoolArray<uint32_t> rows = all_rows(chunk.size, pool);
  return {std::make_shared<const ChunkRows>(chunk.without(Rows(rows).subspan(count), first_row, pool)),
          std::make_shared<const ChunkRows>(chunk.without(Rows(rows).first(count), first_row + count, pool))};
}

PoolArray<uint32_t> rows_other_than(Rows excluded, size_t size, MemoryPool& pool) {
  PoolArray<uint64_t> others(pool);
  others.assign(bits::num_words(size), ~uint64_t{0});
  for (const uint32_t row : excluded) bits::clear(others.data(), row);
  return positions_of(others.data(), size, pool);
}

size_t rows_left_in_chunk(const MemoryTable& table, size_t row) {
  return table.first_row(table.chunk_of(row) + 1) - row;
}

/// Requires count <= rows_left_in_chunk(table, row).
VectorPtr read_rows(const MemoryTable& table, size_t field, size_t row, size_t count, MemoryPool& pool) {
  const size_t chunk = table.chunk_of(row);
  return load(table.read(chunk, field, row - table.first_row(chunk), count, pool));
}

std::vector<Chunk> copy_side_by_side(const MemoryTable& left, const MemoryTable& right, MemoryPool& pool) {
  ChunkWriter writer(concatenate(left.fields(), right.fields()), pool, /*first_row=*/0);
  for (size_t row = 0; row < left.num_rows();) {
    Batch batch{.size = std::min(rows_left_in_chunk(left, row), rows_left_in_chunk(right, row))};
    for (const MemoryTable* side : {&left, &right}) {
      for (size_t field = 0; field < side->fields().size(); ++field)
        batch.columns.push_back(read_rows(*side, field, row, batch.size, pool));
    }
    writer.append(batch);
    row += batch.size;
  }
  return writer.finish();
}

}  // namespace

TableEditor::TableEditor(const MemoryTable& table, std::vector<size_t> changed_fields, RunJobs run_jobs,
                         MemoryPool& pool)
    : table_(table),
      changed_fields_(std::move(changed_fields)),
      run_jobs_(std::move(run_jobs)),
      pool_(pool),
      max_bytes_(std::clamp(pool.limit() / 16, kLeastMaxBytes, kGreatestMaxBytes)) {}

void TableEditor::apply(const Batch& edits) {
  const DecodedVector row_numbers(edits.columns.front(), pool_);
  const size_t row_bytes = changed_fields_.empty() || edits.size == 0 ? 0 : flat_bytes(edits) / edits.size;
  std::vector<uint32_t> taken;
  const auto copy_taken_values = [&] {
    for (size_t i = 0; i < changed_fields_.size() && !taken.empty(); ++i)
      pending_.back().new_values[i].append(edits.columns[i + 1], taken);
    taken.clear();
  };
  for (uint32_t edit = 0; edit < edits.size; ++edit) {
    const auto row = static_cast<size_t>(row_numbers.at<int64_t>(edit));
    if (row < next_row_) continue;
    if (row >= end_row_ || pending_.back().new_bytes + row_bytes > max_bytes_) {
      copy_taken_values();
      begin_chunk_at(row);
    }
    pending_.back().rows.push_back(row - pending_.back().first_row);
    pending_.back().new_bytes += row_bytes;
    taken.push_back(edit);
    next_row_ = row + 1;
    ++num_edited_rows_;
  }
  copy_taken_values();
}

/// The table's chunk that holds the row or, if that is being edited, its rest from the row on.
void TableEditor::begin_chunk_at(size_t row) {
  // A job works on one column at a time, which is seldom larger than this.
  constexpr size_t kWorkBytes = 4 << 20;
  pending_bytes_ += kWorkBytes + (pending_.empty() ? 0 : pending_.back().new_bytes);
  ChunkEdits next;
  if (row < end_row_) {
    ChunkEdits& last = pending_.back();
    std::tie(last.chunk, next.chunk) = cut(*last.chunk, row - last.first_row, last.first_row, pool_);
    next.first_row = row;
  } else {
    pass_chunks_before(table_.chunk_of(row));
    next = {table_.chunks()[next_chunk_], table_.first_row(next_chunk_)};
    end_row_ = table_.first_row(++next_chunk_);
  }
  if (pending_bytes_ > max_bytes_) {
    finish_pending();
    pending_bytes_ = kWorkBytes;
  }
  for (const size_t field : changed_fields_) next.new_values.emplace_back(table_.fields()[field].type, pool_);
  pending_.push_back(std::move(next));
}

void TableEditor::pass_chunks_before(size_t end) {
  for (; next_chunk_ < end; ++next_chunk_) pending_.push_back({table_.chunks()[next_chunk_]});
}

void TableEditor::finish_pending() {
  std::vector<ChunkEdits*> jobs;
  for (ChunkEdits& edits : pending_) {
    if (!edits.rows.empty()) jobs.push_back(&edits);
  }
  run_jobs_(jobs.size(), [&](size_t job) { jobs[job]->chunk = edited(*jobs[job]); });
  for (const ChunkEdits& edits : pending_) {
    if (edits.chunk) edits.rows.empty() ? chunks_.push_back(edits.chunk) : keep(edits.chunk, edits.first_row);
  }
  pending_.clear();
}

/// In halves if it is too large, or else a column could grow without end by many small changes.
void TableEditor::keep(const Chunk& chunk, size_t first_row) {
  const auto is_too_large = [&](size_t field) { return chunk->columns[field].bytes() > 2 * max_bytes_; };
  if (chunk->size == 1 || std::ranges::none_of(changed_fields_, is_too_large)) return chunks_.push_back(chunk);
  const auto [front, back] = cut(*chunk, chunk->size / 2, first_row, pool_);
  keep(front, first_row);
  keep(back, first_row + front->size);
}

Chunk TableEditor::edited(ChunkEdits& edits) const {
  ChunkRows chunk = *edits.chunk;
  const size_t first_row = edits.first_row;
  if (changed_fields_.empty()) {
    if (edits.rows.size() == chunk.size) return nullptr;
    return std::make_shared<const ChunkRows>(chunk.without(edits.rows, first_row, pool_));
  }
  const PoolArray<uint32_t> kept_rows = rows_other_than(edits.rows, chunk.size, pool_);
  for (size_t i = 0; i < changed_fields_.size(); ++i) {
    ChunkColumn& column = chunk.columns[changed_fields_[i]];
    VectorBuilder& values = edits.new_values[i];
    if (!kept_rows.empty()) {
      const ScatteredPart parts[] = {{take(column.read(0, chunk.size, pool_), kept_rows, pool_), kept_rows},
                                     {values.finish(), edits.rows}};
      // The copy lets go of the text of the old values.
      values.append(scatter(table_.fields()[changed_fields_[i]].type, chunk.size, parts, pool_));
    }
    column = ChunkColumn(values, first_row, pool_);
  }
  return std::make_shared<const ChunkRows>(std::move(chunk));
}

MemoryTablePtr TableEditor::finish() {
  pass_chunks_before(table_.chunks().size());
  finish_pending();
  return table_.with_chunks(std::move(chunks_));
}

std::vector<Chunk> chunks_with_column(const MemoryTable& table, const MemoryTable& added, MemoryPool& pool) {
  QUERN_CHECK(added.num_rows() == table.num_rows());
  const bool has_long_values = added.chunks().size() > 2 * ceil_div(added.num_rows(), kMaxChunkRows);
  if (has_long_values) return copy_side_by_side(table, added, pool);
  std::vector<Chunk> chunks = table.chunks();
  for (size_t i = 0; i < chunks.size(); ++i) {
    ChunkRows wider = *chunks[i];
    VectorBuilder values(added.fields().front().type, pool, wider.size);
    while (values.size() < wider.size) {
      const size_t row = table.first_row(i) + values.size();
      const size_t count = std::min(wider.size - values.size(), rows_left_in_chunk(added, row));
      values.append(read_rows(added, 0, row, count, pool));
    }
    wider.columns.emplace_back(values, table.first_row(i), pool);
    chunks[i] = std::make_shared<const ChunkRows>(std::move(wider));
  }
  return chunks;
}

std::vector<Chunk> chunks_without_column(const MemoryTable& table, size_t field) {
  std::vector<Chunk> chunks = table.chunks();
  for (Chunk& chunk : chunks) {
    ChunkRows narrower = *chunk;
    narrower.columns.erase(narrower.columns.begin() + static_cast<ptrdiff_t>(field));
    chunk = std::make_shared<const ChunkRows>(std::move(narrower));
  }
  return chunks;
}

}  // namespace quern
