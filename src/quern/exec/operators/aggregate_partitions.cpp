#include "quern/exec/operators/aggregate_partitions.h"

namespace quern {

void GroupPage::add_to(Groups& groups, size_t batch_size, MemoryPool& pool) const {
  for (size_t begin = 0; begin < rows.num_rows; begin += batch_size) {
    const Batch batch = reader->read(rows, begin, std::min(batch_size, rows.num_rows - begin), pool);
    holds_states ? groups.add_states(batch) : groups.add_rows(batch);
  }
}

GroupPartitions::GroupPartitions(const Grouping& grouping, const std::vector<Type>& state_types, MemoryPool& pool)
    : num_keys_(grouping.num_keys),
      pool_(pool),
      states_(std::make_shared<const RowLayout>(state_types), pool, kRadixBits),
      rows_(std::make_shared<const RowLayout>(grouping.row_types), pool, kRadixBits),
      hashes_(pool) {}

void GroupPartitions::add(const Batch& batch, RowCollection& collection) {
  hashes_.resize(batch.size);
  hash_keys(Columns(batch.columns).first(num_keys_), hashes_.data(), pool_);
  for (uint64_t& hash : hashes_) hash <<= 32;  // The upper half is left to the tables of the partitions.
  collection.append(batch, hashes_.data());
}

void GroupPartitions::take(size_t partition, std::deque<GroupPage>& pages) {
  for (RowCollection* collection : {&states_, &rows_}) {
    std::vector<RowPage> taken = collection->take_pages(partition);
    if (taken.empty()) continue;
    const auto reader = std::make_shared<const RowReader>(collection->reader(taken));
    for (RowPage& page : taken) pages.push_back({std::move(page), reader, collection == &states_});
  }
}

void GroupPartitions::merge(size_t partition, Groups& scratch, size_t batch_size) {
  std::deque<GroupPage> pages;
  take(partition, pages);
  scratch.clear(scratch.size());
  for (; !pages.empty(); pages.pop_front()) pages.front().add_to(scratch, batch_size, pool_);
  scratch.for_each_states(batch_size, [this](const Batch& states) { add_states(states); });
}

}  // namespace quern
