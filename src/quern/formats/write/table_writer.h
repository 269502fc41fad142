// formats/write/table_writer.h: writes rows to one file, or to a folder of files that may be split by partition or
// size.
//
// The caller's thread collects blocks and writes them in order, while workers encode a bounded number of them.
// Threads: one at a time, and never a worker. Lifetime: destroying it without commit() leaves the target as it was.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "quern/formats/write/file_encoder.h"
#include "quern/io/staged_files.h"
#include "quern/vector/value_text.h"
#include "quern/vector/vector_builder.h"

namespace quern {

struct WritePlan {
  std::string path;
  std::shared_ptr<const FileEncoder> encoder;
  std::vector<Field> fields;              // Of the rows that come in.
  std::vector<size_t> stored_columns;     // Those that the encoder gets.
  std::vector<size_t> partition_columns;  // Those that name folders.
  std::optional<uint64_t> file_bytes;     // A file ends with the block that takes it past this.
  std::string ending;                     // Of the files in a folder, such as ".csv.gz".
  OldFiles old_files = OldFiles::kRefuse;
  UtcOffsetAt offset_at;
};

class TableWriter {
 public:
  using Submit = std::function<void(std::function<void()> job)>;

  TableWriter(WritePlan plan, Submit submit, size_t num_workers, MemoryPool& pool);
  ~TableWriter();

  /// Keeps the batch, which must own its memory as a result's does.
  void write(const Batch& batch);
  void commit();
  bool has_written_directly() const { return files_->has_written_directly(); }

 private:
  struct Partition;
  struct Job;

  Partition& partition_of(const Batch& batch, size_t row, uint64_t hash);
  void write_partitioned(const Batch& batch, const Batch& stored);
  void note_rows(Partition& partition, size_t num_rows, size_t bytes);
  void submit_block(Partition& partition);
  void store_oldest_block();
  void append(Partition& partition, const ByteArray& bytes);
  void start_file(Partition& partition);
  void end_file(Partition& partition);

  WritePlan plan_;
  Submit submit_;
  size_t max_jobs_;
  MemoryPool& pool_;
  std::unique_ptr<StagedFiles> files_;
  std::vector<std::unique_ptr<Partition>> partitions_;
  std::unordered_multimap<uint64_t, Partition*> partitions_by_hash_;
  size_t collected_bytes_ = 0;
  std::deque<std::shared_ptr<Job>> jobs_;
};

}  // namespace quern
