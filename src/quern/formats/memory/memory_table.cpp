#include "quern/formats/memory/memory_table.h"

#include <algorithm>
#include <numeric>

#include "quern/formats/memory/row_range_scan.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// The places that a sample is taken from.
constexpr size_t kSampleRuns = 64;

bool may_overlap(const ValueRange& range, const ChunkColumn& column, const Type& type) {
  if (!column.bounds() || type.storage() == Storage::kUInt128) return true;
  return (!range.min || range.min->as<int128_t>() <= column.bounds()->max) &&
         (!range.max || range.max->as<int128_t>() >= column.bounds()->min);
}

class MemoryScan final : public RowRangeScan {
 public:
  MemoryScan(const MemoryTable& table, ScanRequest scan_request)
      : RowRangeScan(table.num_rows(), std::move(scan_request)),
        table_(table),
        ranges_(split_filters(request().filters).ranges) {}

  Batch read(uint64_t& row, uint64_t end, MemoryPool& pool) const override {
    const size_t chunk = table_.chunk_of(row);
    end = std::min<uint64_t>(end, table_.first_row(chunk + 1));
    if (!may_match(*table_.chunks()[chunk])) {
      row = end;
      return {};
    }
    Batch batch{.size = end - row};
    for (const size_t field : request().fields) {
      batch.columns.push_back(table_.read(chunk, field, row - table_.first_row(chunk), batch.size, pool));
    }
    row += batch.size;
    return batch;
  }

 private:
  bool may_match(const ChunkRows& chunk) const {
    return std::all_of(ranges_.begin(), ranges_.end(), [&](const auto& entry) {
      const auto& [column, filter] = entry;
      const size_t field = request().fields[position_of(request().columns, column)];
      return field >= chunk.columns.size() || filter->passes_null() ||
             may_overlap(filter->range(), chunk.columns[field], table_.fields()[field].type);
    });
  }

  const MemoryTable& table_;
  std::vector<std::pair<ColumnId, ColumnFilterPtr>> ranges_;
};

}  // namespace

MemoryTable::MemoryTable(std::string name, std::vector<Field> fields, std::vector<Chunk> chunks)
    : name_(std::move(name)), fields_(std::move(fields)), chunks_(std::move(chunks)), first_rows_{0} {
  for (const Chunk& chunk : chunks_) first_rows_.push_back(first_rows_.back() + chunk->size);
}

MemoryTablePtr MemoryTable::from_rows(std::string name, std::vector<Field> fields,
                                      const std::vector<std::vector<Value>>& rows, MemoryPool& pool) {
  Batch batch{.size = rows.size()};
  for (size_t i = 0; i < fields.size(); ++i) {
    VectorBuilder column(fields[i].type, pool, rows.size());
    for (const std::vector<Value>& row : rows) column.append(row[i]);
    batch.columns.push_back(column.finish());
  }
  ChunkWriter writer(fields, pool, /*first_row=*/0);
  writer.append(batch);
  return std::make_shared<const MemoryTable>(std::move(name), std::move(fields), writer.finish());
}

MemoryTablePtr MemoryTable::with_chunks(std::vector<Chunk> chunks) const {
  return std::make_shared<const MemoryTable>(name_, fields_, std::move(chunks));
}

MemoryTablePtr MemoryTable::with_appended(const std::vector<Chunk>& added, MemoryPool& pool) const {
  std::vector<Chunk> chunks = chunks_;
  chunks.insert(chunks.end(), added.begin(), added.end());
  size_t end_row = num_rows();
  for (const Chunk& chunk : added) end_row += chunk->size;
  // As in a binary counter, a chunk is merged only with one of about its size, so a row is copied a few times.
  while (chunks.size() >= 2) {
    const ChunkRows& last = *chunks.back();
    const ChunkRows& before = *chunks[chunks.size() - 2];
    if (before.size >= 2 * last.size || before.size + last.size > kMaxChunkRows || before.is_full()) break;
    ChunkWriter writer(fields_, pool, end_row - last.size - before.size);
    writer.append(before.load(pool));
    writer.append(last.load(pool));
    const std::vector<Chunk> merged = writer.finish();
    if (merged.size() > 1) break;
    chunks.pop_back();
    chunks.back() = merged.front();
  }
  return with_chunks(std::move(chunks));
}

MemoryTablePtr MemoryTable::with_row_numbers(std::string field_name) const {
  std::vector<Field> fields = fields_;
  fields.push_back({std::move(field_name), TypeId::kBigInt});
  return std::make_shared<const MemoryTable>(name_, std::move(fields), chunks_);
}

size_t MemoryTable::chunk_of(size_t row) const {
  return std::upper_bound(first_rows_.begin(), first_rows_.end(), row) - first_rows_.begin() - 1;
}

VectorPtr MemoryTable::read(size_t chunk, size_t field, size_t begin, size_t count, MemoryPool& pool) const {
  const ChunkRows& rows = *chunks_[chunk];
  if (field < rows.columns.size()) return rows.columns[field].read(begin, count, pool);
  MutableVectorPtr numbers = Vector::flat(TypeId::kBigInt, count, pool);
  std::iota(numbers->mutable_values<int64_t>(), numbers->mutable_values<int64_t>() + count, first_row(chunk) + begin);
  return numbers;
}

ColumnStatistics MemoryTable::statistics(size_t field) const {
  if (chunks_.empty() || field >= chunks_.front()->columns.size()) return {};
  Bounds all{INT64_MAX, INT64_MIN};
  for (const Chunk& chunk : chunks_) {
    const std::optional<Bounds>& bounds = chunk->columns[field].bounds();
    if (!bounds) return {};
    all = {std::min(all.min, bounds->min), std::max(all.max, bounds->max)};
  }
  const Type& type = fields_[field].type;
  if (all.min > all.max || type == TypeId::kNull) return {};
  return {.min = Value::from_integer(type, all.min), .max = Value::from_integer(type, all.max)};
}

std::optional<Batch> MemoryTable::sample(const std::vector<size_t>& fields, size_t wanted, MemoryPool& pool) const {
  std::vector<VectorBuilder> columns;
  for (const size_t field : fields) columns.emplace_back(fields_[field].type, pool, wanted);
  const size_t run_length = std::max<size_t>(ceil_div(wanted, kSampleRuns), 1);
  const size_t stride = std::max(num_rows() / kSampleRuns, run_length);
  Batch batch;
  for (size_t row = 0; row < num_rows(); row += stride) {
    const size_t chunk = chunk_of(row);
    const size_t count = std::min(run_length, first_row(chunk + 1) - row);
    for (size_t i = 0; i < fields.size(); ++i) {
      columns[i].append(load(read(chunk, fields[i], row - first_row(chunk), count, pool)));
    }
    batch.size += count;
  }
  for (VectorBuilder& column : columns) batch.columns.push_back(column.finish());
  return batch;
}

std::unique_ptr<TableScan> MemoryTable::scan(ScanRequest request) const {
  return std::make_unique<MemoryScan>(*this, std::move(request));
}

}  // namespace quern
