// exec/sort/sorted_rows.h: a sink that sorts its rows, for ORDER BY, top-N and windows.
//
// Rows stay where they were stored, and only entries that point to them move. Rows with equal keys keep the order of
// the input, whatever the number of threads.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "quern/exec/lowering.h"
#include "quern/exec/sort/radix_sort.h"

namespace quern {

/// The columns of the rows to sort, and which of them are keys.
struct SortLayout {
  std::vector<Type> types;
  std::vector<SortColumn> keys;
};

/// Makes the stream's columns `payload`, then each key that is not among them, with nested keys encoded.
SortLayout prepare_sort(Stream& stream, const PlanNode& node, std::vector<ExprPtr> payload,
                        const std::vector<SortKey>& keys);

class SortedRows final : public SinkFactory {
 public:
  explicit SortedRows(SortLayout layout);

  std::unique_ptr<Sink> make(const OperatorContext& context) override;
  std::optional<Phase> next_phase(const OperatorContext& context) override;

  // After the last phase.
  size_t size() const { return entries_ ? entries_->size() : 0; }
  /// The given columns of the sorted rows [begin, begin + count).
  Batch read(std::span<const size_t> columns, size_t begin, size_t count, MemoryPool& pool) const;
  /// Sets differs[i] where row begin + i differs from the row before it in one of the key columns given.
  void mark_changes(std::span<const size_t> columns, size_t begin, std::span<uint8_t> differs) const;
  /// The first row after `position` that differs from it in one of the columns, which are the leading keys.
  size_t end_of_run(std::span<const size_t> columns, size_t position) const;

 private:
  class Writer;

  Phase list_entries();
  const uint8_t* row(size_t position) const { return (*entries_)[position].row; }

  RowLayoutPtr layout_;
  std::vector<SortColumn> key_columns_;

  std::mutex mutex_;
  std::optional<RowCollection> rows_;
  std::map<uint64_t, PoolArray<uint8_t*>> rows_by_morsel_;

  std::optional<RowReader> reader_;
  std::optional<SortKeys> keys_;
  std::optional<PoolArray<SortEntry>> entries_;
  std::optional<ParallelSort> sort_;
};

/// Gives the first `num_columns` columns of at most `max_rows` sorted rows.
std::shared_ptr<SourceFactory> read_sorted(std::shared_ptr<const SortedRows> rows, size_t num_columns,
                                           uint64_t max_rows = UINT64_MAX);

}  // namespace quern
