#include "quern/formats/write/table_writer.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "quern/base/future.h"
#include "quern/formats/file_set.h"
#include "quern/vector/compare.h"
#include "quern/vector/footprint.h"
#include "quern/vector/vector_ops.h"

namespace quern {

struct TableWriter::Partition {
  std::string folder;
  Batch key;
  std::vector<uint32_t> rows;  // Of the batch in hand.

  // The block that is being collected: whole batches, or rows picked from them.
  std::vector<Batch> batches;
  std::vector<VectorBuilder> builders;
  size_t block_rows = 0;
  size_t block_bytes = 0;

  // The file that is being written.
  bool is_open = false;
  uint64_t file_rows = 0;
  uint64_t file_bytes = 0;
  std::vector<std::string> descriptions;
};

struct TableWriter::Job {
  Partition* partition = nullptr;
  size_t num_rows = 0;
  std::vector<Batch> batches;
  std::optional<EncodedBlock> block;
  std::exception_ptr error;
  Promise done;
};

TableWriter::TableWriter(WritePlan plan, Submit submit, size_t num_workers, MemoryPool& pool)
    : plan_(std::move(plan)), submit_(std::move(submit)), max_jobs_(num_workers + 1), pool_(pool) {
  const bool is_folder = !plan_.partition_columns.empty() || plan_.file_bytes;
  files_ = is_folder ? std::make_unique<StagedFiles>(plan_.path, plan_.ending, plan_.old_files)
                     : std::make_unique<StagedFiles>(plan_.path);
  if (plan_.partition_columns.empty()) partitions_.push_back(std::make_unique<Partition>());
}

TableWriter::~TableWriter() {
  for (const std::shared_ptr<Job>& job : jobs_) job->done.future().wait();
}

void TableWriter::write(const Batch& batch) {
  Batch stored{batch.size, {}};
  for (const size_t column : plan_.stored_columns) stored.columns.push_back(batch.columns[column]);
  if (plan_.partition_columns.empty()) {
    partitions_[0]->batches.push_back(stored);
    note_rows(*partitions_[0], stored.size, footprint(stored));
  } else {
    write_partitioned(batch, stored);
  }
  constexpr size_t kMaxCollectedBytes = 256 << 20;
  while (collected_bytes_ > std::min(kMaxCollectedBytes, pool_.limit() / (8 * max_jobs_))) {
    submit_block(**std::max_element(partitions_.begin(), partitions_.end(),
                                    [](const auto& a, const auto& b) { return a->block_bytes < b->block_bytes; }));
  }
}

void TableWriter::write_partitioned(const Batch& batch, const Batch& stored) {
  PoolArray<uint64_t> hashes(pool_);
  hashes.assign(batch.size, 0);
  for (const size_t column : plan_.partition_columns) mix_in_hashes(batch.columns[column], hashes.data(), pool_);
  std::vector<Partition*> touched;
  for (uint32_t row = 0; row < batch.size; ++row) {
    Partition& partition = partition_of(batch, row, hashes[row]);
    if (partition.rows.empty()) touched.push_back(&partition);
    partition.rows.push_back(row);
  }
  const size_t row_bytes = ceil_div(footprint(stored), stored.size);
  for (Partition* partition : touched) {
    for (size_t i = 0; i < stored.columns.size(); ++i)
      partition->builders[i].append(stored.columns[i], partition->rows);
    note_rows(*partition, partition->rows.size(), partition->rows.size() * row_bytes);
    partition->rows.clear();
  }
}

TableWriter::Partition& TableWriter::partition_of(const Batch& batch, size_t row, uint64_t hash) {
  const std::vector<size_t>& columns = plan_.partition_columns;
  for (auto [entry, end] = partitions_by_hash_.equal_range(hash); entry != end; ++entry) {
    const auto is_same = [&](size_t column, const VectorPtr& key) {
      return compare_rows(*batch.columns[column], row, *key, 0) == 0;
    };
    if (std::equal(columns.begin(), columns.end(), entry->second->key.columns.begin(), is_same)) return *entry->second;
  }
  Partition& partition = *partitions_.emplace_back(std::make_unique<Partition>());
  partitions_by_hash_.emplace(hash, &partition);
  for (const size_t column : columns) {
    const Value value = batch.columns[column]->value_at(row);
    partition.key.columns.push_back(make_vector(value.type(), {&value, 1}, pool_));
    std::optional<std::string> text;
    if (!value.is_null()) append_text(*batch.columns[column], row, text.emplace(), plan_.offset_at);
    partition.folder += hive_folder(plan_.fields[column].name, text) + "/";
  }
  for (const size_t column : plan_.stored_columns) partition.builders.emplace_back(plan_.fields[column].type, pool_);
  return partition;
}

void TableWriter::note_rows(Partition& partition, size_t num_rows, size_t bytes) {
  partition.block_rows += num_rows;
  partition.block_bytes += bytes;
  collected_bytes_ += bytes;
  if (partition.block_rows >= plan_.encoder->block_rows() || partition.block_bytes >= plan_.encoder->block_bytes())
    submit_block(partition);
}

void TableWriter::submit_block(Partition& partition) {
  if (partition.block_rows == 0) return;
  if (jobs_.size() >= max_jobs_) store_oldest_block();
  if (!partition.builders.empty()) {
    Batch& batch = partition.batches.emplace_back(Batch{partition.block_rows, {}});
    for (VectorBuilder& builder : partition.builders) batch.columns.push_back(builder.finish());
  }
  collected_bytes_ -= std::exchange(partition.block_bytes, 0);
  const auto job = std::make_shared<Job>(
      Job{&partition, std::exchange(partition.block_rows, 0), std::exchange(partition.batches, {})});
  submit_([job, &encoder = *plan_.encoder, &pool = pool_] {
    try {
      job->block = encoder.encode(job->batches, *pool.add_child("encoder"));
    } catch (...) {
      job->error = std::current_exception();
    }
    job->batches.clear();
    job->done.fulfil();
  });
  jobs_.push_back(job);
}

void TableWriter::store_oldest_block() {
  const std::shared_ptr<Job> job = jobs_.front();
  job->done.future().wait();
  jobs_.pop_front();
  if (job->error) std::rethrow_exception(std::exchange(job->error, nullptr));
  const EncodedBlock block = std::move(job->block).value();
  Partition& partition = *job->partition;
  if (partition.is_open) {
    append(partition, plan_.encoder->separator(pool_));
  } else {
    start_file(partition);
  }
  if (block.describe) partition.descriptions.push_back(block.describe(partition.file_bytes));
  append(partition, block.bytes);
  partition.file_rows += job->num_rows;
  if (plan_.file_bytes && partition.file_bytes >= *plan_.file_bytes) end_file(partition);
}

void TableWriter::append(Partition& partition, const ByteArray& bytes) {
  if (!bytes.empty()) files_->append(partition.folder, bytes);
  partition.file_bytes += bytes.size();
}

void TableWriter::start_file(Partition& partition) {
  files_->start_file(partition.folder);
  partition.is_open = true;
  partition.file_rows = partition.file_bytes = 0;
  append(partition, plan_.encoder->header(pool_));
}

void TableWriter::end_file(Partition& partition) {
  append(partition, plan_.encoder->footer(std::exchange(partition.descriptions, {}), partition.file_rows, pool_));
  partition.is_open = false;
}

void TableWriter::commit() {
  for (const auto& partition : partitions_) submit_block(*partition);
  while (!jobs_.empty()) store_oldest_block();
  for (const auto& partition : partitions_) {
    if (!partition->is_open && partition->file_rows == 0) start_file(*partition);  // No rows still give a file.
    if (partition->is_open) end_file(*partition);
  }
  files_->publish();
}

}  // namespace quern
