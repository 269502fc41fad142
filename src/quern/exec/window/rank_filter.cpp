#include "quern/exec/window/rank_filter.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "quern/exec/hash/group_table.h"
#include "quern/exec/sort/ordered_number.h"
#include "quern/memory/memory_budget.h"
#include "quern/vector/decoded_vector.h"
#include "quern/vector/vector_builder.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr uint64_t kMaxRank = 128;
constexpr size_t kMaxKeptKeys = 1 << 21;
/// With more, handing on the rows that were held back would take too long for one call.
constexpr size_t kMaxKeysToHoldBack = 1 << 18;
constexpr size_t kLeastHeldBatches = 16;

struct Ranking {
  std::vector<size_t> partition_columns;
  std::vector<Type> partition_types;
  std::optional<SortColumn> order;  // Without one, rows rank as they come.
  size_t max_rank = 0;
};

template <typename T>
uint64_t word_of(const T& value) {
  if constexpr (std::is_same_v<T, StringRef>) {
    return value.ordered_prefix();
  } else if constexpr (sizeof(T) == 16) {
    constexpr uint128_t kLowest = (uint128_t{1} << 127) - (uint128_t{1} << 63);  // Most wide values are near zero.
    return static_cast<uint64_t>(std::clamp<uint128_t>(ordered_number(value), kLowest, kLowest + UINT64_MAX) - kLowest);
  } else {
    return static_cast<uint64_t>(ordered_number(value));
  }
}

/// A row with a higher word sorts later; equal words say nothing.
PoolArray<uint64_t> ordered_words(const VectorPtr& key, const SortColumn& order, MemoryPool& pool) {
  const DecodedVector decoded(key, pool);
  PoolArray<uint64_t> words(pool, decoded.size());
  const uint64_t flip = order.descending ? UINT64_MAX : 0;
  const uint64_t null_word = order.nulls_first ? 0 : UINT64_MAX;
  visit_storage(key->type().storage(), [&]<typename T>() {
    for (size_t row = 0; row < words.size(); ++row)
      words[row] = decoded.is_null(row) ? null_word : word_of(decoded.at<T>(row)) ^ flip;
  });
  return words;
}

class RankFilter final : public Sink {
 public:
  RankFilter(const Ranking& ranking, std::unique_ptr<Sink> sort, const OperatorContext& context)
      : ranking_(ranking), sort_(std::move(sort)), context_(context), pool_(context.pool), best_(pool_) {
    partitions_.emplace(ranking.partition_types, pool_);
  }

  void begin_morsel(uint64_t sequence) override { sort_->begin_morsel(morsel_ = sequence); }
  void end_morsel() override { sort_->end_morsel(); }
  std::optional<Future> blocked() override { return sort_->blocked(); }

  void consume(const Batch& batch) override {
    if (!partitions_) return sort_->consume(batch);
    Contenders rows = enter(batch);
    drop_beaten(rows);
    num_passed_ += rows.batch.size;
    const bool are_many_beaten_later = num_passed_ > best_.size() + best_.size() / 4;
    // Rows that tie must reach the sort in order, so none may overtake those that are held.
    const bool holds_back = !held_.empty() || (may_hold_back_ && are_many_beaten_later);
    if (rows.batch.size > 0) holds_back ? hold(rows) : sort_->consume(rows.batch);

    const bool gives_up = best_.size() > kMaxKeptKeys ||
                          pool_.used_bytes() > MemoryBudget(pool_).allowance() / (8 * context_.options.threads);
    if (gives_up || best_.size() > kMaxKeysToHoldBack) stop_holding_back();
    if (!gives_up) return;
    partitions_.reset();
    best_.release();
  }

  void finish() override {
    stop_holding_back();
    sort_->finish();
  }

 private:
  /// Rows of one morsel, with the partition and the word of each.
  struct Contenders {
    uint64_t morsel;
    Batch batch;
    PoolArray<uint32_t> partitions;
    PoolArray<uint64_t> words;
  };

  /// Lets the rows compete for their partitions' places.
  Contenders enter(const Batch& batch) {
    std::vector<VectorPtr> keys;
    for (const size_t column : ranking_.partition_columns) keys.push_back(load(batch.columns[column]));
    Contenders rows{morsel_, batch, PoolArray<uint32_t>(pool_), words_of(batch)};
    rows.partitions.append(partitions_->find_or_add(keys, batch.size).ids);
    const size_t max_rank = ranking_.max_rank;
    best_.resize(partitions_->size() * max_rank, UINT64_MAX);
    for (size_t row = 0; row < batch.size; ++row) {
      uint64_t* best = &best_[rows.partitions[row] * max_rank];
      const uint64_t word = rows.words[row];
      if (word >= best[0]) continue;
      size_t place = 0;
      for (; place + 1 < max_rank && best[place + 1] > word; ++place) best[place] = best[place + 1];
      best[place] = word;
    }
    return rows;
  }

  PoolArray<uint64_t> words_of(const Batch& batch) {
    if (ranking_.order) return ordered_words(batch.columns[ranking_.order->column], *ranking_.order, pool_);
    PoolArray<uint64_t> numbers(pool_, batch.size);
    std::iota(numbers.begin(), numbers.end(), std::exchange(num_numbered_, num_numbered_ + batch.size));
    return numbers;
  }

  /// Returns whether it dropped any. The others are then lazy.
  bool drop_beaten(Contenders& rows) const {
    const Buffer kept = Buffer::of<uint32_t>(rows.batch.size, pool_);
    size_t count = 0;
    for (uint32_t row = 0; row < rows.batch.size; ++row) {
      const uint32_t partition = rows.partitions[count] = rows.partitions[row];
      const uint64_t word = rows.words[count] = rows.words[row];
      kept.as<uint32_t>()[count] = row;
      count += word <= best_[partition * ranking_.max_rank] ? 1 : 0;
    }
    if (count == rows.batch.size) return false;
    rows.batch = take_lazily(rows.batch, kept, count, pool_);
    return true;
  }

  Contenders copy_of(const Contenders& rows) const {
    Contenders copy{rows.morsel, deep_copy(rows.batch, pool_), PoolArray<uint32_t>(pool_), PoolArray<uint64_t>(pool_)};
    copy.partitions.append(Rows(rows.partitions.data(), rows.batch.size));
    copy.words.append(std::span<const uint64_t>(rows.words.data(), rows.batch.size));
    return copy;
  }

  /// Once there are twice as many rows as places, about half of them are beaten, unless they tie.
  void hold(const Contenders& rows) {
    num_held_ += held_.emplace_back(copy_of(rows)).batch.size;
    const size_t most = std::max(2 * best_.size(), kLeastHeldBatches * context_.options.batch_size);
    if (num_held_ < most) return;
    num_held_ = 0;
    for (Contenders& held : held_) {
      if (drop_beaten(held) && held.batch.size > 0) held = copy_of(held);
      num_held_ += held.batch.size;
    }
    std::erase_if(held_, [](const Contenders& held) { return held.batch.size == 0; });
    if (num_held_ > most / 4 * 3) stop_holding_back();
  }

  void stop_holding_back() {
    may_hold_back_ = false;
    for (; !held_.empty(); held_.pop_front()) {
      context_.check_cancelled();
      drop_beaten(held_.front());
      sort_->begin_morsel(held_.front().morsel);
      if (held_.front().batch.size > 0) sort_->consume(held_.front().batch);
    }
    sort_->begin_morsel(morsel_);
  }

  const Ranking& ranking_;
  std::unique_ptr<Sink> sort_;
  const OperatorContext& context_;
  MemoryPool& pool_;
  uint64_t morsel_ = 0;
  uint64_t num_numbered_ = 0;
  std::optional<GroupTable> partitions_;
  PoolArray<uint64_t> best_;  // The places of each partition: its lowest words, highest first.
  size_t num_passed_ = 0;
  bool may_hold_back_ = true;
  std::deque<Contenders> held_;
  size_t num_held_ = 0;
};

class RankFilters final : public SinkFactory {
 public:
  RankFilters(Ranking ranking, std::shared_ptr<SinkFactory> sort)
      : ranking_(std::move(ranking)), sort_(std::move(sort)) {}

  std::unique_ptr<Sink> make(const OperatorContext& context) override {
    return std::make_unique<RankFilter>(ranking_, sort_->make(context), context);
  }
  std::optional<Phase> next_phase(const OperatorContext& context) override { return sort_->next_phase(context); }

 private:
  Ranking ranking_;
  std::shared_ptr<SinkFactory> sort_;
};

}  // namespace

std::shared_ptr<SinkFactory> with_rank_filter(std::shared_ptr<SinkFactory> sort, const Window& window,
                                              const SortLayout& layout) {
  Ranking ranking{.max_rank = window.max_rank.value_or(0)};
  if (ranking.max_rank == 0 || ranking.max_rank > kMaxRank) return sort;
  for (size_t i = 0; i < layout.keys.size() && !ranking.order; ++i) {
    const size_t column = layout.keys[i].column;
    if (i < window.partition_by.size()) {
      ranking.partition_columns.push_back(column);
      ranking.partition_types.push_back(layout.types[column]);
    } else if (std::ranges::count(ranking.partition_columns, column) == 0) {  // DISTINCT ON repeats its keys.
      ranking.order = layout.keys[i];
    }
  }
  const auto counts_rows = [&](const WindowCall& call) {
    const WindowRole role = call.function ? call.function->role : WindowRole::kOther;
    return role == WindowRole::kRowNumber || (role == WindowRole::kRank && ranking.order);
  };
  if (!std::ranges::all_of(window.calls, counts_rows) || (!ranking.order && window.partition_by.empty())) return sort;
  return std::make_shared<RankFilters>(std::move(ranking), std::move(sort));
}

}  // namespace quern
