#include "quern/expr/state/sorted_ranges.h"

#include <cmath>
#include <numeric>

#include "quern/base/hash.h"
#include "quern/expr/bitmap_kernels.h"
#include "quern/expr/state/columns.h"
#include "quern/expr/state/order_images.h"
#include "quern/memory/memory_budget.h"
#include "quern/vector/partitioned_batches.h"
#include "quern/vector/spilled_batches.h"
#include "quern/vector/take_where.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kMaxSortedRows = size_t{1} << 16;  // Which takes a few milliseconds.
constexpr size_t kMaxRowsToPlaceRanks = size_t{1} << 12;

std::vector<Type> types_of(const Batch& batch) {
  std::vector<Type> types;
  for (const VectorPtr& column : batch.columns) types.push_back(column->type());
  return types;
}

/// All rows of a stream if they are few, or else rows that are picked at random.
class Sample {
 public:
  Sample(const BatchStream& stream, size_t max_rows, size_t work_bytes, MemoryPool& pool)
      : max_rows_(max_rows), max_bytes_(work_bytes / 8), pool_(pool) {
    stream([this](const Batch& batch) { offer(batch); });
    rows_ = finish();
  }

  const Batch& rows() const { return rows_; }
  uint64_t num_seen() const { return num_seen_; }
  bool is_complete() const { return stride_ == 1; }

  PoolArray<uint32_t> sorted(std::span<const Direction> directions) const {
    PoolArray<uint32_t> order = all_rows(rows_.size, pool_);
    RowOrder(Columns(rows_.columns).first(directions.size()), directions, pool_).sort(order);
    return order;
  }

 private:
  static constexpr size_t kMinRows = 32;

  uint64_t random() { return hash_word(++num_draws_); }

  /// The distance to the next pick, if each row has the same chance.
  uint64_t draw_gap() {
    const double uniform = std::ldexp(static_cast<double>((random() >> 11) + 1), -53);
    return 1 + static_cast<uint64_t>(std::log(uniform) / log_of_miss_);
  }

  void offer(const Batch& batch) {
    if (is_complete()) {
      keep(batch);
      next_pick_ += batch.size;
    } else {
      PoolArray<uint32_t> picks(pool_);
      for (; next_pick_ < num_seen_ + batch.size; next_pick_ += draw_gap())
        picks.push_back(static_cast<uint32_t>(next_pick_ - num_seen_));
      if (!picks.empty()) keep(take(batch, picks, pool_));
    }
    num_seen_ += batch.size;
    while (size() > max_rows_ || (size() > kMinRows && bytes_ > max_bytes_)) halve();
  }

  size_t size() const { return columns_.empty() ? 0 : columns_[0].size(); }

  void keep(const Batch& batch) {
    for (size_t i = 0; i < batch.columns.size(); ++i) {
      if (i == columns_.size()) columns_.emplace_back(batch.columns[i]->type(), pool_);
      columns_[i].append(batch.columns[i]);
    }
    bytes_ += flat_bytes(batch);
  }

  Batch finish() {
    Batch batch{size()};
    for (VectorBuilder& column : columns_) batch.columns.push_back(column.finish());
    bytes_ = 0;
    return batch;
  }

  void halve() {
    const Batch all = finish();
    PoolArray<uint64_t> coins(pool_, bits::num_words(all.size));
    for (uint64_t& word : coins) word = random();
    bits::set(coins.data(), 0);
    PoolArray<uint32_t> picks(pool_, all.size);
    picks.resize(bits::to_positions(coins.data(), all.size, picks.data()));
    keep(take(all, picks, pool_));
    stride_ *= 2;
    log_of_miss_ = std::log1p(-1 / static_cast<double>(stride_));
  }

  size_t max_rows_;
  size_t max_bytes_;
  MemoryPool& pool_;
  std::vector<VectorBuilder> columns_;
  Batch rows_;
  size_t bytes_ = 0;
  uint64_t stride_ = 1;     // One row in so many is picked.
  double log_of_miss_ = 0;  // Of the chance that a row is not.
  uint64_t num_seen_ = 0;
  uint64_t next_pick_ = 0;
  uint64_t num_draws_ = 0;
};

/// Keys that cut rows into ranges: range 2i is between borders i - 1 and i, and range 2i + 1 ties with border i.
class Borders {
 public:
  /// `picks` are rows in rising order, of which there is at least one. Repeated keys count once.
  Borders(const Batch& rows, Rows picks, std::span<const Direction> directions, MemoryPool& pool)
      : directions_(directions),
        are_hints_exact_(directions.size() == 1 && has_order_image(rows.columns[0]->type())),
        hints_(pool) {
    const RowOrder order(keys_of(rows), directions, pool);
    PoolArray<uint32_t> distinct(pool);
    for (const uint32_t row : picks) {
      if (!distinct.empty() && order.compare(distinct.back(), row) == 0) continue;
      distinct.push_back(row);
      hints_.push_back(order.hint(row));
    }
    for (const VectorPtr& key : keys_of(rows)) keys_.emplace_back(key->type(), pool).append(key, distinct);
  }

  size_t num_ranges() const { return 2 * hints_.size() + 1; }
  static bool is_tied(size_t range) { return range % 2 == 1; }
  /// The first key of a range whose rows tie.
  VectorPtr value_of(size_t range) const { return keys_[0].read(range / 2, 1); }

  PoolArray<uint32_t> ranges_of(const Batch& rows, MemoryPool& pool) const {
    const RowOrder order(keys_of(rows), directions_, pool);
    PoolArray<uint32_t> ranges(pool, rows.size);
    for (size_t row = 0; row < rows.size; ++row) {
      const int64_t hint = order.hint(row);
      size_t border = 0;
      for (size_t count = hints_.size(); count > 1; count -= count / 2)
        border += hints_[border + count / 2 - 1] < hint ? count / 2 : 0;
      ranges[row] = hints_[border] == hint ? search_keys(order, row, border) : 2 * (border + (hints_[border] < hint));
    }
    return ranges;
  }

  /// Calls visit(range, bitmap, count) for the values of the one key whose hints alone put them in one of `ranges`,
  /// none of which is tied. Returns the other values.
  template <typename Visit>
  VectorPtr split_by_hints(const VectorPtr& values, std::span<const size_t> ranges, MemoryPool& pool,
                           Visit visit) const {
    const size_t size = values->size();
    const RowOrder order({&values, 1}, directions_, pool);
    PoolArray<uint64_t> left(pool);
    left.assign(bits::num_words(size), ~uint64_t{0});
    PoolArray<uint64_t> is_between(pool, left.size());
    for (const size_t range : ranges) {
      const int64_t low = range == 0 ? INT64_MIN : hints_[range / 2 - 1];
      const int64_t high = range / 2 == hints_.size() ? INT64_MAX : hints_[range / 2];
      const uint64_t distance = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
      if (distance < 2) continue;
      test_range(sizeof(int64_t), order.hints().data(), size, low + 1, distance - 2, is_between.data());
      if (const size_t count = bits::count(is_between.data(), size); count > 0) visit(range, is_between.data(), count);
      for (size_t word = 0; word < left.size(); ++word) left[word] &= ~is_between[word];
    }
    return take_where(values, left.data(), bits::count(left.data(), size), pool);
  }

 private:
  Columns keys_of(const Batch& rows) const { return Columns(rows.columns).first(directions_.size()); }

  /// Among the borders that have the row's hint, of which `low` is the first.
  size_t search_keys(const RowOrder& order, size_t row, size_t low) const {
    if (are_hints_exact_ && hints_[low] != INT64_MIN && hints_[low] != INT64_MAX) return 2 * low + 1;
    size_t high = std::upper_bound(hints_.begin() + low, hints_.end(), hints_[low]) - hints_.begin();
    while (low < high) {
      const size_t middle = (low + high) / 2;
      const int side = order.compare(keys_, middle, row);
      if (side == 0) return 2 * middle + 1;
      side < 0 ? low = middle + 1 : high = middle;
    }
    return 2 * low;
  }

  std::span<const Direction> directions_;
  bool are_hints_exact_;  // But for the two ends, which NULL shares.
  std::vector<ValueSlots> keys_;
  PoolArray<int64_t> hints_;
};

size_t writer_bytes(size_t work_bytes) { return std::clamp<size_t>(work_bytes / 4, 64 << 10, 8 << 20); }

BatchStream stream_of(const PartitionRows& rows, MemoryPool& pool) {
  return [&rows, &pool](const auto& visit) {
    rows.read(pool, [&](const Batch& batch) {
      MemoryBudget(pool).check_cancelled();
      visit(batch);
    });
  };
}

/// Deals rows into ranges. They stay in memory if all of them fit.
class Dealer {
 public:
  Dealer(std::vector<Type> types, size_t num_ranges, size_t work_bytes, MemoryPool& pool)
      : max_bytes_(work_bytes / 4),
        ranges_(std::move(types), num_ranges, kBatchSize, writer_bytes(work_bytes) / 2, pool) {}

  void deal(const Batch& rows, Rows ranges) {
    ranges_.append(rows, ranges.data());
    spill_if_full();
  }
  /// They may overtake rows that were dealt before.
  void deal_all(const Batch& rows, size_t range) {
    ranges_.append_to(range, rows);
    spill_if_full();
  }

  PartitionedBatches finish() {
    ranges_.flush();
    if (has_spilled_) spill();
    return std::move(ranges_);
  }

 private:
  static constexpr size_t kBatchSize = 2048;

  void spill_if_full() {
    if (ranges_.resident_bytes() - ranges_.waiting_bytes() > max_bytes_) spill();
  }

  void spill() {
    for (size_t range = 0; range < ranges_.num_partitions(); ++range) ranges_.spill(range);
    has_spilled_ = true;
  }

  size_t max_bytes_;
  PartitionedBatches ranges_;
  bool has_spilled_ = false;
};

/// Borders that leave ranges of about half the sample's size, if the writer's blocks can stay large enough for that.
Borders even_borders(const Sample& sample, std::span<const Direction> directions, size_t work_bytes, MemoryPool& pool) {
  constexpr size_t kMinBlockBytes = 8 << 10;
  const PoolArray<uint32_t> sorted = sample.sorted(directions);
  const size_t count =
      std::min<size_t>(2 * sample.num_seen() / sorted.size(), writer_bytes(work_bytes) / kMinBlockBytes);
  PoolArray<uint32_t> picks(pool);
  for (size_t i = 1; i <= count; ++i) picks.push_back(sorted[i * sorted.size() / (count + 1)]);
  return {sample.rows(), picks, directions, pool};
}

template <typename IsKept>
PoolArray<uint32_t> rows_where(Rows ranges, IsKept is_kept, MemoryPool& pool) {
  PoolArray<uint32_t> rows(pool, ranges.size());
  size_t count = 0;
  for (uint32_t row = 0; row < ranges.size(); ++row) {
    rows[count] = row;
    count += is_kept(ranges[row]);
  }
  rows.resize(count);
  return rows;
}

BatchStream in_turn(std::span<const BatchStream> shares) {
  return [shares](const auto& visit) {
    for (const BatchStream& share : shares) share(visit);
  };
}

class RankSelector {
 public:
  RankSelector(const Type& type, const RunJobs& run_jobs, size_t work_bytes, MemoryPool& pool)
      : type_(type), run_jobs_(run_jobs), work_bytes_(work_bytes), pool_(pool), found_(type, pool) {}

  /// Appends the values at the ranks. The sample may come from a share of the stream, unless it is complete.
  void select(std::span<const BatchStream> shares, std::unique_ptr<Sample> sample, const RanksOf& ranks_of) {
    std::vector<uint64_t> all_ranks = ranks_of(sample->num_seen());
    if (all_ranks.empty()) return;
    if (sample->is_complete()) {
      const PoolArray<uint32_t> sorted = sample->sorted(kAscending);
      for (const uint64_t rank : all_ranks) found_.append(sample->rows().columns[0], sorted[rank], 1);
      return;
    }
    Cut cut = cut_around(*sample, all_ranks);
    sample = nullptr;
    const std::vector<Tally> tallies = count_and_write(shares, cut);
    all_ranks = ranks_of(std::accumulate(cut.counts.begin(), cut.counts.end(), uint64_t{0}));
    std::span<const uint64_t> ranks = all_ranks;
    uint64_t first_rank = 0;
    for (size_t range = 0; !ranks.empty(); first_rank += cut.counts[range++]) {
      const size_t count = std::lower_bound(ranks.begin(), ranks.end(), first_rank + cut.counts[range]) - ranks.begin();
      if (Borders::is_tied(range)) {
        for (size_t i = 0; i < count; ++i) found_.append(cut.borders.value_of(range));
      } else if (count > 0) {
        std::vector<BatchStream> parts;
        for (size_t i = 0; i < shares.size(); ++i) {
          const Tally& tally = tallies[i];
          parts.push_back(cut.is_written[range] != 0 ? stream_of(tally.written.value()[range], *tally.pool)
                                                     : filter(shares[i], cut.borders, range));
        }
        std::vector<uint64_t> inner(ranks.begin(), ranks.begin() + count);
        for (uint64_t& rank : inner) rank -= first_rank;
        select(parts, std::make_unique<Sample>(in_turn(parts), kMaxRowsToPlaceRanks, work_bytes_, pool_),
               [&inner](uint64_t) { return inner; });
      }
      ranks = ranks.subspan(count);
    }
  }

  VectorPtr finish() { return found_.finish(); }

 private:
  static constexpr Direction kAscending[1] = {};

  struct Cut {
    Borders borders;
    std::vector<uint8_t> is_written;  // For each range, as are the counts.
    std::vector<uint64_t> counts;
  };

  /// What a pass over one share has found.
  struct Tally {
    MemoryPoolPtr pool;
    std::vector<uint64_t> counts;
    std::optional<PartitionedBatches> written;
  };

  /// A rank is almost always within four standard deviations of where the sample has it.
  Cut cut_around(const Sample& sample, std::span<const uint64_t> ranks) const {
    const PoolArray<uint32_t> sorted = sample.sorted(kAscending);
    const size_t size = sorted.size();
    const size_t margin = std::min(static_cast<size_t>(2 * std::sqrt(size)), size / 8) + 1;
    PoolArray<uint32_t> ends(pool_);  // Two for each rank: positions in `sorted` at first, and then rows.
    for (const uint64_t rank : ranks) {
      const auto middle = static_cast<size_t>(uint128_t{rank} * size / sample.num_seen());
      ends.push_back(middle - std::min(middle, margin));
      ends.push_back(std::min(middle + margin, size - 1));
    }
    PoolArray<uint32_t> picks(pool_);
    picks.append(ends);
    std::sort(picks.begin(), picks.end());
    const bool has_least = picks[0] == 0;
    const bool has_greatest = picks.back() == size - 1;
    for (uint32_t& pick : picks) pick = sorted[pick];
    for (uint32_t& end : ends) end = sorted[end];

    Cut cut{Borders(sample.rows(), picks, kAscending, pool_)};
    cut.counts.resize(cut.borders.num_ranges());
    cut.is_written.resize(cut.borders.num_ranges());
    cut.is_written.front() = has_least;
    cut.is_written.back() = has_greatest;
    const PoolArray<uint32_t> ranges = cut.borders.ranges_of(take(sample.rows(), ends, pool_), pool_);
    for (size_t i = 0; i < ranges.size(); i += 2) {
      for (size_t range = ranges[i] + 1; range < ranges[i + 1]; range += 2) cut.is_written[range] = 1;
    }
    return cut;
  }

  std::vector<Tally> count_and_write(std::span<const BatchStream> shares, Cut& cut) const {
    std::vector<Tally> tallies(shares.size());
    const auto count_share = [&](size_t i) {
      tallies[i] = count_and_write(shares[i], cut, work_bytes_ / shares.size());
    };
    shares.size() == 1 ? count_share(0) : run_jobs_(shares.size(), count_share);
    for (const Tally& tally : tallies)
      std::ranges::transform(cut.counts, tally.counts, cut.counts.begin(), std::plus());
    return tallies;
  }

  Tally count_and_write(const BatchStream& values, const Cut& cut, size_t work_bytes) const {
    constexpr size_t kMaxFoundByHints = 8;
    constexpr size_t kNearBytes = 16 << 10;
    std::vector<size_t> only_counted;
    std::vector<size_t> written;
    for (size_t range = 0; range < cut.counts.size(); range += 2) {
      std::vector<size_t>& alike = cut.is_written[range] != 0 ? written : only_counted;
      if (alike.size() < kMaxFoundByHints) alike.push_back(range);
    }
    Tally tally{pool_.add_child("Aggregate"), std::vector<uint64_t>(cut.counts.size())};
    MemoryPool& pool = *tally.pool;
    Dealer dealer({type_}, cut.counts.size(), work_bytes, pool);
    VectorBuilder near(type_, pool);  // Few rows of a batch are near a rank, so they wait for more.
    size_t near_bytes = 0;
    const auto deal_near = [&] {
      near_bytes = 0;
      const VectorPtr all = near.finish();
      const VectorPtr others =
          cut.borders.split_by_hints(all, written, pool, [&](size_t range, const uint64_t* rows, size_t count) {
            tally.counts[range] += count;
            dealer.deal_all({count, {take_where(all, rows, count, pool)}}, range);
          });
      const Batch batch{others->size(), {others}};
      if (batch.size == 0) return;
      PoolArray<uint32_t> ranges = cut.borders.ranges_of(batch, pool);
      for (const uint32_t range : ranges) ++tally.counts[range];
      const PoolArray<uint32_t> rows = rows_where(
          ranges, [is_written = cut.is_written.data()](uint32_t range) { return is_written[range]; }, pool);
      for (size_t i = 0; i < rows.size(); ++i) ranges[i] = ranges[rows[i]];
      if (!rows.empty()) dealer.deal(take(batch, rows, pool), ranges);
    };
    values([&](const Batch& all) {
      const VectorPtr others = cut.borders.split_by_hints(
          all.columns[0], only_counted, pool,
          [&](size_t range, const uint64_t*, size_t count) { tally.counts[range] += count; });
      near.append(others);
      if ((near_bytes += flat_bytes({others->size(), {others}})) >= kNearBytes) deal_near();
    });
    if (near.size() > 0) deal_near();
    tally.written = dealer.finish();
    return tally;
  }

  /// For a range that the sample was wrong about.
  BatchStream filter(const BatchStream& values, const Borders& borders, size_t wanted) const {
    return [this, &values, &borders, wanted](const auto& visit) {
      values([&](const Batch& batch) {
        const PoolArray<uint32_t> rows = rows_where(
            borders.ranges_of(batch, pool_), [wanted](uint32_t range) { return range == wanted; }, pool_);
        if (!rows.empty()) visit(take(batch, rows, pool_));
      });
    };
  }

  Type type_;
  const RunJobs& run_jobs_;
  size_t work_bytes_;
  MemoryPool& pool_;
  VectorBuilder found_;
};

}  // namespace

void for_each_range(const BatchStream& rows, std::span<const Direction> directions, size_t work_bytes, MemoryPool& pool,
                    const RangeVisitor& visit) {
  std::optional<Sample> sample(std::in_place, rows, kMaxSortedRows, work_bytes, pool);
  if (sample->num_seen() == 0) return;
  if (sample->is_complete()) return visit(sample->rows(), false);

  const Borders borders = even_borders(*sample, directions, work_bytes, pool);
  Dealer dealer(types_of(sample->rows()), borders.num_ranges(), work_bytes, pool);
  sample.reset();
  rows([&](const Batch& batch) { dealer.deal(batch, borders.ranges_of(batch, pool)); });
  PartitionedBatches ranges = dealer.finish();
  for (size_t number = 0; number < ranges.num_partitions(); ++number) {
    const PartitionRows range = ranges.take(number);
    if (!Borders::is_tied(number)) {
      for_each_range(stream_of(range, pool), directions, work_bytes, pool, visit);
      continue;
    }
    bool continues = false;
    stream_of(range, pool)([&](const Batch& batch) { visit(batch, std::exchange(continues, true)); });
  }
}

VectorPtr select_ranks(std::span<const BatchStream> shares, const BatchStream& some_values, const RanksOf& ranks_of,
                       const RunJobs& run_jobs, size_t work_bytes, MemoryPool& pool) {
  auto sample = std::make_unique<Sample>(some_values, 4 * kMaxRowsToPlaceRanks, work_bytes, pool);
  if (sample->is_complete()) sample = std::make_unique<Sample>(in_turn(shares), kMaxRowsToPlaceRanks, work_bytes, pool);
  if (sample->num_seen() == 0) return nullptr;
  RankSelector selector(sample->rows().columns[0]->type(), run_jobs, work_bytes, pool);
  selector.select(shares, std::move(sample), ranks_of);
  return selector.finish();
}

}  // namespace quern
