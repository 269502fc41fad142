// exec/operators/ordered_rows.h: a sink that puts morsels back in order, and applies LIMIT and OFFSET.
//
// The rows of the earliest open morsel are ready at once; those of later ones wait. Drivers are held back while too
// many wait, or while a concurrent consumer is behind, so memory is bounded by the number of workers.
// Rows change hands several batches at a time, but for a driver's first ones and those that may end a LIMIT.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "quern/exec/lowering.h"
#include "quern/exec/operator.h"
#include "quern/exec/operators/stored_batches.h"
#include "quern/exec/waiters.h"

namespace quern {

class OrderedRows final : public SinkFactory {
 public:
  enum class Consumer : uint8_t {
    kLater,       // Reads stored() after the stage.
    kNext,        // The same, but batches are not copied while there is much room.
    kConcurrent,  // Calls take_ready().
  };

  /// kNext, unless the stream's batches may hold memory that no pool counts, such as that of a host's Arrow stream.
  static Consumer next_if_pooled(const Stream& stream);

  OrderedRows(const ExecOptions& options, Consumer consumer, std::optional<uint64_t> count = std::nullopt,
              uint64_t offset = 0);

  std::unique_ptr<Sink> make(const OperatorContext& context) override;
  bool is_satisfied() const override { return is_satisfied_.load(std::memory_order_relaxed); }

  std::shared_ptr<StoredBatches> stored() const { return ready_; }
  /// `listener` is called, with no lock held, after batches have become ready. Requires that no sink is made yet.
  void listen(std::function<void()> listener) { listener_ = std::move(listener); }
  /// For one thread at a time.
  std::optional<Batch> take_ready();
  /// Drops the rows that wait for earlier ones.
  void close();

 private:
  class Writer;
  struct LaterMorsel {
    StoredBatches batches;
    bool is_complete = false;
  };

  /// Empties `batches`, and returns the weight that a driver may gather before it comes again.
  size_t add(uint64_t sequence, StoredBatches& batches, bool is_complete, MemoryPool& pool);
  std::optional<Future> blocked(std::optional<uint64_t> open_sequence);
  void take_several();
  // These require the mutex.
  size_t handful() const;
  void make_ready(KeptBatchPtr batch, MemoryPool& pool);
  void merge_thin_batches(MemoryPool& pool);

  size_t max_ready_weight_;
  size_t max_later_weight_;
  size_t num_threads_;
  size_t batch_size_;
  bool is_read_later_;
  bool lends_;
  bool keeps_all_;  // If so, nothing is gained by waiting, and a driver hands in whole morsels.
  std::atomic<bool> is_satisfied_;
  std::function<void()> listener_;
  StoredBatches taken_;  // The consumer's own.

  std::mutex mutex_;
  uint64_t rows_to_skip_;
  uint64_t rows_to_keep_;
  uint64_t earliest_sequence_ = 0;
  std::map<uint64_t, LaterMorsel> later_;
  size_t later_weight_ = 0;
  std::shared_ptr<StoredBatches> ready_ = std::make_shared<StoredBatches>();
  size_t ready_weight_ = 0;
  size_t num_thin_ = 0;  // At the end of ready_.
  Waiters has_room_;
};

}  // namespace quern
