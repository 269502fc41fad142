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

#include "quern/formats/write/block_collector.h"
#include "quern/formats/write/file_encoder.h"
#include "quern/formats/write/partition_keys.h"
#include "quern/io/staged_files.h"
#include "quern/vector/value_text.h"

namespace quern {

struct WritePlan {
  std::string path;
  std::shared_ptr<const FileEncoder> encoder;
  std::vector<Field> fields;              // Of the rows that come in.
  std::vector<size_t> stored_columns;     // Those that the encoder gets.
  std::vector<size_t> partition_columns;  // Those that name folders.
  std::optional<uint64_t> file_bytes;     // A file ends with the block that takes it past this.
  FolderRules folder;
  UtcOffsetAt offset_at;
  std::optional<uint64_t> file_blocks;  // Or with this many blocks.
  bool wants_folder = false;            // Even for one file.

  bool is_folder() const { return !partition_columns.empty() || file_bytes || file_blocks || wants_folder; }
};

class TableWriter {
 public:
  using Submit = std::function<void(std::function<void()> job)>;

  TableWriter(WritePlan plan, Submit submit, size_t num_workers, MemoryPool& pool);
  ~TableWriter();

  /// Keeps the batch until its block is encoded. It may have any encoding but lazy.
  void write(const Batch& batch);
  /// For a folder whose files other processes write, in place of write(). See StagedFiles.
  const std::string& staging() const { return files_->staging(); }
  void adopt(const std::string& name) {
    partitions_.clear();
    files_->adopt(name);
  }
  void commit();
  bool has_written_directly() const { return files_->has_written_directly(); }

 private:
  /// A folder, and the file that is being written there.
  struct Partition {
    std::string folder;
    bool is_open = false;
    uint64_t file_rows = 0;
    uint64_t file_bytes = 0;
    uint64_t file_blocks = 0;
    std::vector<std::string> descriptions;
  };
  struct Job;

  std::string folder_of(size_t partition) const;
  void submit_block(RowBlock rows);
  void store_oldest_block();
  void append(Partition& partition, const ByteArray& bytes, std::span<const Buffer> more = {});
  void start_file(Partition& partition);
  void end_file(Partition& partition);

  WritePlan plan_;
  Submit submit_;
  size_t max_jobs_;
  MemoryPool& pool_;
  std::unique_ptr<StagedFiles> files_;
  PartitionKeys keys_;
  BlockCollector collector_;
  std::vector<Partition> partitions_;
  std::deque<std::shared_ptr<Job>> jobs_;
};

}  // namespace quern
