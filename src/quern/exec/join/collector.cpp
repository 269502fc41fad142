#include "quern/exec/join/collector.h"

#include <algorithm>
#include <bit>

#include "quern/expr/state/hashed_index.h"
#include "quern/memory/memory_budget.h"

namespace quern {
namespace {

constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
constexpr size_t kMaxBlockBytes = size_t{256} << 10;
constexpr size_t kSplitStepBytes = size_t{1} << 20;

/// Far more than comes in, so that memory does not grow while earlier rows wait to be partitioned.
size_t step_bytes(const Batch& batch) { return std::max(kSplitStepBytes, 16 * flat_bytes(batch)); }

/// With a byte for each row's NULLs, and the part of a page that is not filled.
RowsSize as_rows(size_t num_rows, size_t flat_bytes) { return {num_rows, flat_bytes + flat_bytes / 8 + num_rows}; }

}  // namespace

void hash_for_partitions(const Batch& keys, size_t level, uint64_t* hashes, MemoryPool& pool) {
  hash_keys(keys.columns, hashes, pool);
  const uint64_t salt = (level + 1) * kGoldenRatio;
  for (size_t row = 0, size = keys.size; row < size; ++row) hashes[row] = hash_word(hashes[row] + salt);
}

RowsSize RowsSize::of_block(const SpilledBatches& rows, size_t block) {
  return as_rows(rows.num_rows(block), rows.memory_bytes(block));
}

RowsSize RowsSize::of(const SpilledBatches& rows) { return as_rows(rows.num_rows(), rows.memory_bytes()); }

JoinCollector::JoinCollector(const std::vector<Type>& types, std::vector<size_t> key_columns, size_t level)
    : layout_(std::make_shared<const RowLayout>(types)), key_columns_(std::move(key_columns)), level_(level) {}

JoinCollector::Store& JoinCollector::store_for(MemoryPool& pool) {
  const std::lock_guard lock(mutex_);
  return stores_.try_emplace(&pool, layout_, pool).first->second;
}

std::vector<JoinCollector::Store*> JoinCollector::all_stores() {
  const std::lock_guard lock(mutex_);
  std::vector<Store*> stores;
  for (auto& [pool, store] : stores_) stores.push_back(&store);
  return stores;
}

void JoinCollector::for_each_store(JoinSteps& steps, std::function<void(Store&, const OperatorContext&)> run) {
  steps.for_each_job(stores_.size(), [stores = all_stores(), run = std::move(run)](
                                         size_t job, const OperatorContext& context) { run(*stores[job], context); });
}

void JoinCollector::add(Store& own, const Batch& batch, size_t capacity, const OperatorContext& context) {
  std::unique_lock own_lock(own.mutex);
  if (!own.failure.guard([&] { return add_to(own, batch, capacity, context); })) return;
  own_lock.unlock();
  for (Store* store : all_stores()) {  // Their drivers may have finished.
    const std::unique_lock lock(store->mutex, std::try_to_lock);
    if (!lock) continue;
    store->failure.guard([&] {
      split(*store, capacity, step_bytes(batch), context);
      write_if_due(*store, context);
    });
  }
}

bool JoinCollector::add_to(Store& own, const Batch& batch, size_t capacity, const OperatorContext& context) {
  if (radix_bits_ == 0) {
    own.rows.append(batch);
    const size_t unreported = own.rows.bytes(0) - own.reported_bytes;
    if (unreported < std::min(capacity / 64 / context.options.threads, kSplitStepBytes)) return false;
    own.reported_bytes += unreported;
    if ((unsplit_bytes_ += unreported) <= capacity) return false;
    choose_radix_bits(context.pool);
    split(own, capacity, step_bytes(batch), context);
    return true;
  }
  split(own, capacity, step_bytes(batch), context);
  append(own, batch, context.pool);
  const bool has_given_up = give_up_partitions(capacity);
  write_if_due(own, context);
  return has_given_up;
}

/// As many partitions as can each fill a fair block from one buffer.
void JoinCollector::choose_radix_bits(MemoryPool& pool) {
  constexpr size_t kFairBlockBytes = size_t{32} << 10;
  constexpr int kMinRadixBits = 3;
  const auto wanted = static_cast<int>(std::bit_width(MemoryBudget(pool).buffer_bytes() / kFairBlockBytes)) - 1;
  const std::lock_guard lock(mutex_);
  if (radix_bits_ == 0) radix_bits_ = std::clamp(wanted, kMinRadixBits, kMaxRadixBits);
}

void JoinCollector::split(size_t capacity, JoinSteps& steps, MemoryPool& pool) {
  choose_radix_bits(pool);
  steps.repeat([this, capacity](const OperatorContext&) { return continue_split(capacity); });
}

std::optional<Phase> JoinCollector::continue_split(size_t capacity) {
  std::vector<Store*> stores = all_stores();
  std::erase_if(stores, [](const Store* store) { return !store->written.empty() && store->unsplit_pages.empty(); });
  if (radix_bits_ == 0 || stores.empty()) return std::nullopt;
  return Phase{stores.size(), [this, stores, capacity](size_t job, const OperatorContext& context) {
                 split(*stores[job], capacity, 4 * kSplitStepBytes, context);
               }};
}

void JoinCollector::split(Store& store, size_t capacity, size_t max_bytes, const OperatorContext& context) {
  if (store.written.empty()) {
    store.unsplit.emplace(std::exchange(store.rows, RowCollection(layout_, store.rows.pool(), radix_bits_)));
    store.unsplit_row_bytes = store.unsplit->bytes(0) / std::max<size_t>(store.unsplit->size(0), 1) + 1;
    store.unsplit_pages = store.unsplit->take_pages();
    std::ranges::reverse(store.unsplit_pages);
    store.written.reserve(store.rows.num_partitions());
    while (store.written.size() < store.rows.num_partitions()) store.written.emplace_back(layout_->types());
    store.counted_bytes.resize(store.rows.num_partitions());
  }
  for (size_t bytes = 0; bytes < max_bytes && !store.unsplit_pages.empty();) {
    const RowPage page = std::move(store.unsplit_pages.back());
    store.unsplit_pages.pop_back();
    bytes += page.num_rows * store.unsplit_row_bytes;
    const RowReader reader = store.unsplit->reader({&page, 1});
    for (size_t begin = 0; begin < page.num_rows; begin += JoinSteps::kChunkRows) {
      context.check_cancelled();
      const size_t count = std::min(JoinSteps::kChunkRows, page.num_rows - begin);
      append(store, reader.read(page, begin, count, context.pool), context.pool);
      give_up_partitions(capacity);
      write_if_due(store, context);
    }
  }
}

void JoinCollector::append(Store& store, const Batch& batch, MemoryPool& pool) {
  PoolArray<uint64_t> hashes(pool, batch.size);
  if (key_columns_.empty()) {
    std::fill(hashes.begin(), hashes.end(), num_dealt_++ << (64 - radix_bits_));
  } else {
    Batch keys{batch.size, {}};
    for (const size_t column : key_columns_) keys.columns.push_back(batch.columns[column]);
    hash_for_partitions(keys, level_, hashes.data(), pool);
  }
  store.rows.append(batch, hashes.data());
  count_bytes(store);
}

void JoinCollector::count_bytes(Store& store) {
  for (size_t partition = 0; partition < store.counted_bytes.size(); ++partition) {
    const size_t bytes = store.rows.bytes(partition);
    const size_t counted = std::exchange(store.counted_bytes[partition], bytes);
    if (bytes != counted) partition_bytes_[partition] += bytes - counted;
  }
}

/// Until the others fit. Returns whether it gave up any.
bool JoinCollector::give_up_partitions(size_t capacity) {
  const std::lock_guard lock(mutex_);
  for (bool has_given_up = false;; has_given_up = true) {
    size_t total = 0;
    std::pair<size_t, size_t> largest;
    for (size_t partition = 0; partition < size_t{1} << radix_bits_; ++partition) {
      const size_t bytes = is_written(partition) ? 0 : partition_bytes_[partition].load();
      total += bytes;
      largest = std::max(largest, {bytes, partition});
    }
    if (total <= capacity) return has_given_up;
    written_ |= uint64_t{1} << largest.second;
  }
}

void JoinCollector::write_if_due(Store& store, const OperatorContext& context) {
  size_t waiting = 0;
  for (size_t partition = 0; partition < store.written.size(); ++partition)
    waiting += is_written(partition) ? store.rows.bytes(partition) : 0;
  if (waiting > MemoryBudget(context.pool).buffer_bytes()) write_given_up(store, context);
}

void JoinCollector::write_given_up(Store& store, const OperatorContext& context) {
  for (size_t partition = 0; partition < store.written.size(); ++partition) {
    if (is_written(partition) && store.rows.size(partition) > 0) write(store, partition, context);
  }
  count_bytes(store);
}

void JoinCollector::write(Store& store, size_t partition, const OperatorContext& context) {
  const size_t num_rows = store.rows.size(partition);
  const size_t block_bytes = std::min(MemoryBudget(context.pool).buffer_bytes(), kMaxBlockBytes);
  const size_t block_rows = ceil_div(num_rows, ceil_div(store.rows.bytes(partition), block_bytes));
  const std::vector<RowPage> pages = store.rows.take_pages(partition);
  const RowReader reader = store.rows.reader(pages);
  PoolArray<const uint8_t*> block(context.pool, block_rows);
  size_t count = 0;
  const auto write_block = [&] {
    context.check_cancelled();
    const RowPointers rows(block.data(), std::exchange(count, 0));
    store.written[partition].append(reader.gather(rows, context.pool), context.pool);
  };
  for (const RowPage& page : pages) {
    for (size_t row = 0; row < page.num_rows; ++row) {
      block[count++] = page.row(row);
      if (count == block_rows) write_block();
    }
  }
  if (count > 0) write_block();
}

RowsSize JoinCollector::size(size_t partition) const {
  RowsSize total;
  for (const auto& [pool, store] : stores_) {
    if (partition >= store.rows.num_partitions()) continue;
    total = total + RowsSize{store.rows.size(partition), store.rows.bytes(partition)};
    if (!store.written.empty()) total = total + RowsSize::of(store.written[partition]);
  }
  return total;
}

RowsSize JoinCollector::size() const {
  RowsSize total;
  for (size_t partition = 0; partition < size_t{1} << radix_bits_; ++partition) total = total + size(partition);
  return total;
}

std::vector<RowColumnFacts> JoinCollector::facts() const {
  std::vector<RowColumnFacts> facts(layout_->num_columns());
  for (const auto& [pool, store] : stores_) {
    for (size_t column = 0; column < facts.size(); ++column) facts[column].merge(store.rows.facts(column));
  }
  return facts;
}

void JoinCollector::keep_only(Partitions kept, JoinSteps& steps) {
  written_ = (~kept).to_ullong();
  for_each_store(steps, [this](Store& store, const OperatorContext& context) { write_given_up(store, context); });
  for_each_store(steps, [this](Store& store, const OperatorContext& context) {
    for (size_t partition = 0; partition < store.written.size(); ++partition) {
      if (is_written(partition)) continue;
      SpilledBatches blocks = std::exchange(store.written[partition], SpilledBatches(layout_->types()));
      for (size_t block = 0; block < blocks.num_blocks(); ++block) {
        context.check_cancelled();
        const Batch batch = blocks.take(block, context.pool);
        PoolArray<uint64_t> hashes(context.pool);
        hashes.assign(batch.size, uint64_t{partition} << (64 - radix_bits_));
        store.rows.append(batch, hashes.data());
      }
    }
  });
}

RowCollection JoinCollector::take_kept(MemoryPool& pool) {
  RowCollection kept(layout_, pool, radix_bits_);
  for (auto& [own_pool, store] : stores_) kept.combine(std::exchange(store.rows, RowCollection(layout_, pool)));
  return kept;
}

SpilledBatches JoinCollector::take_written(size_t partition) {
  SpilledBatches rows(layout_->types());
  for (auto& [pool, store] : stores_) rows.combine(std::move(store.written[partition]));
  return rows;
}

}  // namespace quern
