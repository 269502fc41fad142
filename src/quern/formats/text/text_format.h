// formats/text/text_format.h: what a text format knows of one set of files, once it has looked at them.
//
// Threads: a TextFormat is immutable; a ChunkParser is for one thread at a time.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "quern/connector/table_scan.h"
#include "quern/formats/text/text_chunks.h"

namespace quern {

class ChunkParser {
 public:
  virtual ~ChunkParser() = default;
  virtual void open(TextChunk chunk, size_t file) = 0;
  /// Nullopt at the end of the chunk. Throws SourceRevised where the data outgrows what was guessed from a sample.
  virtual std::optional<Batch> next() = 0;
};

/// Goes through the chunks that types are inferred from.
class TextSampler {
 public:
  /// Looks at everything if `max_bytes`, which the files share, is nullopt.
  TextSampler(std::optional<size_t> max_bytes, size_t num_files, MemoryPool& pool)
      : max_bytes_(max_bytes), num_files_(num_files), pool_(pool) {}

  MemoryPool& pool() const { return pool_; }
  /// `visit` returns the number of records in a chunk.
  void sample(const TextFile& file, const RecordLayout& layout, const std::function<size_t(TextChunk)>& visit);
  /// Whether every file was seen to its end.
  bool is_complete() const { return is_complete_; }
  double estimated_rows() const { return estimated_rows_; }

 private:
  std::optional<size_t> max_bytes_;
  size_t num_files_;
  MemoryPool& pool_;
  bool is_complete_ = true;
  double estimated_rows_ = 0;
};

class TextFormat {
 public:
  virtual ~TextFormat() = default;

  virtual const std::vector<Field>& fields() const = 0;
  virtual const RecordLayout& layout(size_t file) const = 0;
  /// Whether the sample left a question open that the rest of the data may settle.
  virtual bool needs_all_data() const { return false; }
  /// Its batches have the given fields.
  virtual std::unique_ptr<ChunkParser> make_parser(std::vector<size_t> fields, const ScanRequest& request,
                                                   MemoryPool& pool) const = 0;
};

/// Throws SourceRevised for a value at `place` that does not fit what was guessed from the sample.
[[noreturn]] void fail_outgrown(const std::string& place, const std::string& problem);

}  // namespace quern
