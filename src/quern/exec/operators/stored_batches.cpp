#include "quern/exec/operators/stored_batches.h"

#include <numeric>
#include <utility>

#include "quern/exec/operators/numbered_source.h"
#include "quern/memory/memory_budget.h"
#include "quern/vector/vector_builder.h"

namespace quern {
namespace {

class StoredSource final : public NumberedSourceFactory {
 public:
  StoredSource(std::shared_ptr<const StoredBatches> batches, std::vector<size_t> positions)
      : batches_(std::move(batches)), positions_(std::move(positions)) {}

 private:
  size_t plan_morsels(const OperatorContext& context) override {
    const auto rows_in = [this](size_t batch) { return (*batches_)[batch]->size(); };
    starts_ = cut_into_morsels(0, batches_->size(), rows_in, context.options);
    return starts_.size() - 1;
  }

  MorselBatches open(size_t morsel, const OperatorContext& context) override {
    return [this, next = starts_[morsel], end = starts_[morsel + 1]]() mutable -> std::optional<Batch> {
      if (next == end) return std::nullopt;
      return read_columns(*(*batches_)[next++], positions_);
    };
  }

  std::shared_ptr<const StoredBatches> batches_;
  std::vector<size_t> positions_;
  std::vector<size_t> starts_;  // The first batch of each morsel, and the end.
};

}  // namespace

KeptBatchPtr keep_copy(const Batch& batch, MemoryPool& pool) {
  KeptBatchPtr kept = KeptBatch::make(deep_copy(batch, pool), pool);
  if (MemoryBudget(pool).is_tight()) kept->evict();
  return kept;
}

Batch read_columns(KeptBatch& kept, const std::vector<size_t>& positions) {
  const Batch stored = kept.get();
  Batch batch{stored.size, {}};
  batch.columns.reserve(positions.size());
  for (const size_t position : positions) batch.columns.push_back(stored.columns[position]);
  return batch;
}

std::shared_ptr<SourceFactory> read_stored(std::shared_ptr<const StoredBatches> batches,
                                           std::vector<size_t> positions) {
  return std::make_shared<StoredSource>(std::move(batches), std::move(positions));
}

}  // namespace quern
