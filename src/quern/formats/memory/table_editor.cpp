#include "quern/formats/memory/table_editor.h"

#include <algorithm>
#include <numeric>

#include "quern/base/sequences.h"
#include "quern/vector/decoded_vector.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

std::vector<uint32_t> rows_other_than(const std::vector<uint32_t>& excluded, size_t size) {
  std::vector<uint32_t> all(size);
  std::iota(all.begin(), all.end(), 0);
  std::vector<uint32_t> others;
  std::set_difference(all.begin(), all.end(), excluded.begin(), excluded.end(), std::back_inserter(others));
  return others;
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

TableEditor::TableEditor(const MemoryTable& table, std::vector<size_t> changed_fields, MemoryPool& pool)
    : table_(table), changed_fields_(std::move(changed_fields)), pool_(pool), chunks_(table.chunks()) {
  for (const size_t field : changed_fields_) new_values_.emplace_back(table.fields()[field].type, pool);
}

void TableEditor::apply(const Batch& edits) {
  const DecodedVector row_numbers(edits.columns.front(), pool_);
  std::vector<uint32_t> taken;
  const auto copy_taken_values = [&] {
    for (size_t i = 0; i < new_values_.size(); ++i) new_values_[i].append(edits.columns[i + 1], taken);
    taken.clear();
  };
  for (uint32_t edit = 0; edit < edits.size; ++edit) {
    const auto row = static_cast<size_t>(row_numbers.at<int64_t>(edit));
    if (row < next_row_) continue;
    if (row >= table_.first_row(chunk_ + 1)) {
      copy_taken_values();
      finish_chunk();
      chunk_ = table_.chunk_of(row);
    }
    edited_rows_.push_back(row - table_.first_row(chunk_));
    taken.push_back(edit);
    next_row_ = row + 1;
    ++num_edited_rows_;
  }
  copy_taken_values();
}

void TableEditor::finish_chunk() {
  if (edited_rows_.empty()) return;
  Chunk& chunk = chunks_[chunk_];
  chunk = changed_fields_.empty() ? without_edited_rows(*chunk) : with_new_values(*chunk);
  edited_rows_.clear();
}

Chunk TableEditor::without_edited_rows(const ChunkRows& chunk) const {
  if (edited_rows_.size() == chunk.size) return nullptr;
  ChunkWriter writer(table_.fields(), pool_, table_.first_row(chunk_));
  writer.append(take(chunk.load(pool_), rows_other_than(edited_rows_, chunk.size), pool_));
  return writer.finish().front();
}

Chunk TableEditor::with_new_values(const ChunkRows& chunk) {
  const std::vector<uint32_t> kept_rows = rows_other_than(edited_rows_, chunk.size);
  ChunkRows changed = chunk;
  for (size_t i = 0; i < changed_fields_.size(); ++i) {
    ChunkColumn& column = changed.columns[changed_fields_[i]];
    const ScatteredPart parts[] = {{take(column.read(0, chunk.size, pool_), kept_rows, pool_), kept_rows},
                                   {new_values_[i].finish(), edited_rows_}};
    // The copy lets go of the text of the old values.
    new_values_[i].append(scatter(table_.fields()[changed_fields_[i]].type, chunk.size, parts, pool_));
    column = ChunkColumn(new_values_[i], table_.first_row(chunk_), pool_);
  }
  return std::make_shared<const ChunkRows>(std::move(changed));
}

MemoryTablePtr TableEditor::finish() {
  finish_chunk();
  std::erase(chunks_, nullptr);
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
