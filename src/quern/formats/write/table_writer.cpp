#include "quern/formats/write/table_writer.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>

#include "quern/base/future.h"
#include "quern/base/interruption.h"
#include "quern/formats/file_set.h"

namespace quern {
namespace {

/// Blocks that are being collected or encoded take up to this share of the memory limit.
constexpr size_t kBlocksShare = 4;

/// Fewer workers encode where their blocks would be too small to compress and scan well.
size_t affordable_jobs(size_t num_workers, const MemoryPool& pool) {
  constexpr size_t kSmallBlockBytes = 4 << 20;
  return std::clamp<size_t>(pool.limit() / kBlocksShare / kSmallBlockBytes, 2, num_workers + 2) - 1;
}

std::vector<Type> stored_types(const WritePlan& plan) {
  std::vector<Type> types;
  for (const size_t column : plan.stored_columns) types.push_back(plan.fields[column].type);
  return types;
}

}  // namespace

struct TableWriter::Job {
  RowBlock rows;
  std::optional<EncodedBlock> block;
  std::exception_ptr error;
  std::atomic<bool> is_abandoned{false};
  Promise done;
};

TableWriter::TableWriter(WritePlan plan, Submit submit, size_t num_workers, MemoryPool& pool)
    : plan_(std::move(plan)),
      submit_(std::move(submit)),
      max_jobs_(affordable_jobs(num_workers, pool)),
      pool_(pool),
      keys_(plan_.partition_columns, pool),
      collector_(
          stored_types(plan_), plan_.encoder->block_rows(),
          std::min(plan_.encoder->block_bytes(), pool.limit() / kBlocksShare / (max_jobs_ + 1)),
          [this](RowBlock rows) { submit_block(std::move(rows)); }, pool) {
  files_ = plan_.is_folder() ? std::make_unique<StagedFiles>(plan_.path, plan_.folder)
                             : std::make_unique<StagedFiles>(plan_.path);
  if (plan_.partition_columns.empty()) partitions_.emplace_back();
}

TableWriter::~TableWriter() {
  for (const std::shared_ptr<Job>& job : jobs_) job->is_abandoned = true;
  for (const std::shared_ptr<Job>& job : jobs_) job->done.future().wait();
}

void TableWriter::write(const Batch& batch) {
  if (batch.size == 0) return;
  Batch stored{batch.size, {}};
  for (const size_t column : plan_.stored_columns) stored.columns.push_back(batch.columns[column]);
  if (plan_.partition_columns.empty()) return collector_.add(std::move(stored));
  PoolArray<uint32_t> numbers(pool_);
  numbers.reserve(batch.size);
  keys_.number_rows(batch, numbers);
  while (partitions_.size() < keys_.size()) partitions_.push_back({folder_of(partitions_.size())});
  collector_.add(std::move(stored), numbers, keys_.size());
}

std::string TableWriter::folder_of(size_t partition) const {
  std::string folder;
  for (size_t i = 0; i < plan_.partition_columns.size(); ++i) {
    const Vector& value = keys_.value(partition, i);
    std::optional<std::string> text;
    if (!value.is_null(0)) append_text(value, 0, text.emplace(), plan_.offset_at);
    folder += hive_folder(plan_.fields[plan_.partition_columns[i]].name, text) + "/";
  }
  return folder;
}

void TableWriter::submit_block(RowBlock rows) {
  if (jobs_.size() >= max_jobs_) store_oldest_block();
  const std::shared_ptr<Job> job(new Job{std::move(rows)});
  submit_([job, &encoder = *plan_.encoder, &pool = pool_] {
    try {
      const MemoryPoolPtr own = pool.add_child("encoder");
      if (!job->is_abandoned) job->block = encoder.encode(job->rows.take_batches(*own), *own);
    } catch (...) {
      job->error = std::current_exception();
    }
    job->done.fulfil();
  });
  jobs_.push_back(job);
}

void TableWriter::store_oldest_block() {
  const std::shared_ptr<Job> job = jobs_.front();
  Interruption::current()();
  Interruption::wait(job->done.future());
  jobs_.pop_front();
  if (job->error) std::rethrow_exception(std::exchange(job->error, nullptr));
  const EncodedBlock block = std::move(job->block).value();
  Partition& partition = partitions_[job->rows.partition];
  if (partition.is_open) {
    append(partition, plan_.encoder->separator(pool_));
  } else {
    start_file(partition);
  }
  if (block.describe) partition.descriptions.push_back(block.describe(partition.file_bytes));
  append(partition, block.bytes, block.more);
  partition.file_rows += job->rows.num_rows;
  if (++partition.file_blocks == plan_.file_blocks || (plan_.file_bytes && partition.file_bytes >= *plan_.file_bytes))
    end_file(partition);
}

void TableWriter::append(Partition& partition, const ByteArray& bytes, std::span<const Buffer> more) {
  if (bytes.empty() && more.empty()) return;
  std::vector<std::span<const uint8_t>> pieces{bytes};
  for (const Buffer& piece : more) pieces.emplace_back(piece.data(), piece.size());
  files_->append(partition.folder, pieces);
  for (const std::span<const uint8_t> piece : pieces) partition.file_bytes += piece.size();
}

void TableWriter::start_file(Partition& partition) {
  files_->start_file(partition.folder);
  partition.is_open = true;
  partition.file_rows = partition.file_bytes = partition.file_blocks = 0;
  append(partition, plan_.encoder->header(pool_));
}

void TableWriter::end_file(Partition& partition) {
  append(partition, plan_.encoder->footer(std::exchange(partition.descriptions, {}), partition.file_rows, pool_));
  partition.is_open = false;
}

void TableWriter::commit() {
  collector_.finish();
  while (!jobs_.empty()) store_oldest_block();
  const std::function<void()> check_cancelled = Interruption::current();
  for (Partition& partition : partitions_) {
    check_cancelled();
    if (!partition.is_open && partition.file_rows == 0) start_file(partition);  // No rows still give a file.
    if (partition.is_open) end_file(partition);
  }
  check_cancelled();
  files_->publish();
}

}  // namespace quern
