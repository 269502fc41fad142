#include "quern/exec/aggregate/groups.h"

#include "quern/exec/hash/key_changes.h"
#include "quern/expr/state/columns.h"
#include "quern/memory/memory_budget.h"
#include "quern/vector/elements_in_order.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kTablesInAllowance = 32;  // Of the largest sparse direct index.

PoolArray<uint64_t> true_rows(const VectorPtr& condition, MemoryPool& pool) {
  const VectorPtr flat = flatten(condition, pool);
  PoolArray<uint64_t> passed(pool, bits::num_words(flat->size()));
  bits::from_bytes(flat->values<uint8_t>(), flat->size(), passed.data());
  if (const uint64_t* validity = flat->validity()) {
    for (size_t word = 0; word < passed.size(); ++word) passed[word] &= validity[word];
  }
  return passed;
}

}  // namespace

Groups::Groups(const Grouping& grouping, MemoryPool& pool)
    : grouping_(grouping),
      own_pool_(pool.add_child("Aggregate")),
      pool_(*own_pool_),
      table_({grouping.row_types.begin(), grouping.row_types.begin() + grouping.num_keys}, pool_,
             MemoryBudget(pool).allowance() / kTablesInAllowance),
      state_types_(grouping.row_types.begin(), grouping.row_types.begin() + grouping.num_keys) {
  std::vector<int> num_readers(grouping.row_types.size());
  for (const GroupingCall& spec : grouping.calls) {
    std::unique_ptr<Accumulator> accumulator = spec.make_accumulator(pool_);
    accumulator->resize(size());
    std::vector<VectorPtr> constants;
    for (const GroupingCall::Operand& operand : spec.operands) {
      const Value* constant = std::get_if<Value>(&operand);
      constants.push_back(constant != nullptr ? make_vector(constant->type(), {constant, 1}, pool) : nullptr);
      if (constant != nullptr || spec.filter) continue;
      const size_t position = std::get<size_t>(operand);
      if (++num_readers[position] == 2 && grouping.row_types[position].is_numeric())
        shared_numbers_.push_back(position);
    }
    const std::vector<Type> types = accumulator->state_types();
    auto* holistic = dynamic_cast<Holistic*>(accumulator.get());
    is_holistic_ |= holistic != nullptr;
    auto* repeatable = dynamic_cast<Repeatable*>(accumulator.get());
    if (repeatable != nullptr && types.back() == TypeId::kBigInt && !spec.filter && !spec.takes_states) ++num_counting_;
    takes_runs_ &= (repeatable != nullptr || spec.ignores_duplicates) && !spec.filter && !spec.takes_states;
    calls_.push_back(
        {spec, std::move(accumulator), holistic, repeatable, std::move(constants), state_types_.size(), types.size()});
    state_types_.insert(state_types_.end(), types.begin(), types.end());
  }
}

size_t Groups::bytes() const {
  if (is_empty_) return 0;
  const size_t used = pool_.used_bytes();
  bytes_when_empty_ = std::min(bytes_when_empty_, used);  // Vectors that it gave out may have been freed since.
  return used - bytes_when_empty_;
}

size_t Groups::headroom() const {
  constexpr size_t kIndexBytesForEachGroup = 40;
  if (grouping_.num_keys == 0 && !is_holistic_) return 0;
  const size_t missing_index = table_.kind() == GroupTable::Kind::kRising ? kIndexBytesForEachGroup * size() : 0;
  return (is_holistic_ ? 4 : 2) * bytes() + missing_index;
}

bool Groups::is_dense() const {
  return table_.kind() == GroupTable::Kind::kDirect || table_.kind() == GroupTable::Kind::kRising;
}

bool Groups::keeps_rows() const {
  return std::any_of(calls_.begin(), calls_.end(), [](const Call& call) { return call.accumulator->keeps_rows(); });
}

Pass Groups::columns_of(const Holistic* holistic) const {
  Pass pass{std::vector<bool>(grouping_.row_types.size()), std::vector<bool>(state_types_.size())};
  for (const Call& call : calls_) {
    if (call.holistic != holistic) continue;
    for (const GroupingCall::Operand& operand : call.spec.operands) {
      if (const auto* position = std::get_if<size_t>(&operand)) pass.row_columns[*position] = true;
    }
    if (call.spec.filter) pass.row_columns[*call.spec.filter] = true;
    for (size_t i = 0; i < call.num_states; ++i) pass.state_columns[call.first_state + i] = true;
  }
  return pass;
}

/// Where passes are no quicker, they still take less memory and can be cancelled. They need the rows of the other calls
/// kept too, which does not pay for text and nested values.
std::optional<size_t> Groups::batches_worth_passes() const {
  if (!keeps_rows() || grouping_.gives_states) return std::nullopt;
  const std::vector<bool> is_read = columns_of(nullptr).row_columns;
  for (size_t i = 0; i < is_read.size(); ++i) {
    const Type& type = grouping_.row_types[i];
    if (is_read[i] && grouping_.num_keys == 0 && (type.is_nested() || type.storage() == Storage::kString))
      return std::nullopt;
  }
  const bool are_quicker = std::ranges::all_of(
      calls_, [](const Call& call) { return call.holistic == nullptr || call.holistic->prefers_passes(); });
  if (!are_quicker) return 512;
  return grouping_.num_keys == 0 ? 64 : 256;  // With keys, each pass must also find the group's rows.
}

RowGroups Groups::find_groups(const Batch& batch) {
  std::vector<VectorPtr> keys;
  for (size_t i = 0; i < grouping_.num_keys; ++i) keys.push_back(load(batch.columns[i]));
  if (std::exchange(is_empty_, false)) bytes_when_empty_ = pool_.used_bytes();
  const size_t size_before = size();
  const RowGroups groups = table_.find_or_add(keys, batch.size);
  if (size() > size_before) {
    for (const Call& call : calls_) call.accumulator->resize(size());
  }
  return groups;
}

template <typename Use>
void Groups::with_operands(const Call& call, RowGroups groups, Columns columns, bool holds_states, Use use) {
  groups.leaves_no_group_empty = !call.spec.filter;
  if (holds_states) return use(groups, columns.subspan(call.first_state, call.num_states), true);
  std::vector<VectorPtr> operands;
  for (size_t i = 0; i < call.constants.size(); ++i) {
    operands.push_back(call.constants[i] ? Vector::constant(call.constants[i], groups.size())
                                         : columns[std::get<size_t>(call.spec.operands[i])]);
  }
  if (!call.spec.filter) return use(groups, operands, call.spec.takes_states);

  with_rows(true_rows(columns[*call.spec.filter], pool_).data(), groups, operands, pool_,
            [&](const RowGroups& kept, Columns rows) { use(kept, rows, call.spec.takes_states); });
}

void Groups::feed(const Call& call, const RowGroups& groups, Columns columns, bool holds_states) {
  with_operands(call, groups, columns, holds_states, [&call](const RowGroups& kept, Columns operands, bool are_states) {
    are_states ? call.accumulator->merge(kept, operands) : call.accumulator->update(kept, operands);
  });
}

bool Groups::add_runs(const Batch& rows) {
  constexpr size_t kShortestRun = 16;
  if (!takes_runs_ || rows.columns.empty() || rows.size < kShortestRun) return false;
  if (!runs_.is_due()) return false;
  runs_.note_failure();  // Until it proves otherwise.
  Batch loaded{rows.size};
  for (const VectorPtr& column : rows.columns) {
    const VectorPtr& values = loaded.columns.emplace_back(load(column));
    if (!values->is_dictionary() && !values->is_constant()) return false;
  }
  const KeyChanges changes(loaded.columns, pool_);
  const Rows firsts = changes.rows;
  if (firsts.size() * kShortestRun > rows.size) return false;
  runs_.note_success();
  PoolArray<uint32_t> repeats(pool_, firsts.size());
  for (size_t run = 0; run < firsts.size(); ++run)
    repeats[run] = static_cast<uint32_t>(run + 1 < firsts.size() ? firsts[run + 1] : rows.size) - firsts[run];
  Batch runs = take(loaded, firsts, pool_);
  for (VectorPtr& column : runs.columns) column = flatten(column, pool_);
  const RowGroups groups = find_groups(runs);
  for (const Call& call : calls_) {
    with_operands(call, groups, runs.columns, false, [&](const RowGroups& all, Columns args, bool) {
      call.repeatable != nullptr ? call.repeatable->update_repeated(all, args, repeats)
                                 : call.accumulator->update(all, args);
    });
  }
  return true;
}

void Groups::add(const GroupBatch& batch) {
  if (!batch.holds_states && add_runs(batch.columns)) return;
  RowGroups groups = find_groups(batch.columns);
  PoolArray<uint32_t> counts(pool_);
  if (num_counting_ > 1 && !batch.holds_states && groups.counts.empty() && groups.run_ends.empty() &&
      size() <= groups.size() / 4) {
    counts.assign(size(), 0);
    groups.for_each_row(counts, [](uint32_t& count, size_t) { ++count; });
    groups.counts = counts;
  }
  std::vector<VectorPtr> columns = batch.columns.columns;
  for (const size_t position : shared_numbers_) {
    if (!batch.holds_states && load(columns[position])->is_dictionary())
      columns[position] = flatten(columns[position], pool_);
  }
  for (const Call& call : calls_) feed(call, groups, columns, batch.holds_states);
}

Batch Groups::states(size_t begin, size_t count) {
  Batch batch{count, table_.keys(begin, count)};
  for (const Call& call : calls_) {
    for (VectorPtr& state : call.accumulator->states(begin, count)) batch.columns.push_back(std::move(state));
  }
  return batch;
}

Batch Groups::output(size_t begin, size_t count) {
  if (grouping_.gives_states) return states(begin, count);
  Batch batch{count, table_.keys(begin, count)};
  for (const Call& call : calls_) batch.columns.push_back(call.accumulator->results(begin, count));
  return batch;
}

bool Groups::prepare_for_many_readers() {
  if (!std::ranges::all_of(calls_, [](const Call& call) { return call.accumulator->allows_many_readers(); }))
    return false;
  if (size() > 0) states(size() - 1, 1);  // What is worked out on demand then is.
  return true;
}

void Groups::for_each_states(size_t batch_size, const std::function<void(Batch)>& visit) {
  for (size_t begin = 0; begin < size() && !is_empty_; begin += batch_size) {
    MemoryBudget(pool_).check_cancelled();
    visit(states(begin, std::min(batch_size, size() - begin)));
  }
}

Batch Groups::output_of_distinct(Batch states) {
  if (grouping_.gives_states) return states;
  const PoolArray<uint32_t> ids = all_rows(states.size, pool_);
  for (const Call& call : calls_) {
    call.accumulator->resize(states.size);
    feed(call, {.ids = ids}, states.columns, true);
  }
  states.columns.resize(grouping_.num_keys);
  for (const Call& call : calls_) {
    states.columns.push_back(call.accumulator->results(0, states.size));
    call.accumulator->clear();
  }
  return states;
}

ElementStream Groups::elements_for(const Call& call, const GroupStream& read, bool may_skip,
                                   std::optional<size_t> share) {
  Pass pass = columns_of(call.holistic);
  pass.may_skip = may_skip;
  pass.share = share;
  return [this, &call, &read, pass](const auto& visit) {
    PoolArray<uint32_t> ids(pool_);
    read(pass, [&](const GroupBatch& batch) {
      ids.resize(batch.columns.size, 0);
      with_operands(call, {.ids = ids}, batch.columns.columns, batch.holds_states,
                    [&](const RowGroups& groups, Columns operands, bool are_states) {
                      const VectorPtr elements = are_states ? ListElements(groups, operands[0], pool_).values
                                                            : call.holistic->elements_of(operands);
                      if (elements->size() > 0) visit(elements);
                    });
    });
  };
}

Batch Groups::output_of_large(Batch key, const GroupStream& read, size_t num_shares, const RunJobs& run_jobs,
                              size_t work_bytes) {
  for (const Call& call : calls_) call.accumulator->resize(1);
  if (std::any_of(calls_.begin(), calls_.end(), [](const Call& call) { return call.holistic == nullptr; })) {
    read(columns_of(nullptr), [this](const GroupBatch& batch) {
      const PoolArray<uint32_t> ids = all_in_one_group(batch.columns.size, pool_);
      for (const Call& call : calls_) {
        if (call.holistic == nullptr) feed(call, {.ids = ids}, batch.columns.columns, batch.holds_states);
      }
    });
  }
  for (const Call& call : calls_) {
    const ElementStream elements = elements_for(call, read, false);
    LargeGroup group{elements, elements, elements_for(call, read, true), work_bytes, {}, run_jobs};
    for (size_t share = 0; share < num_shares; ++share) group.shares.push_back(elements_for(call, read, false, share));
    key.columns.push_back(call.holistic != nullptr ? call.holistic->result_of(group) : call.accumulator->results(0, 1));
  }
  return key;
}

/// The elements from `begin` on. The other calls have their states in the first piece, and empty ones later.
Batch Groups::piece_of_states(const Batch& states, size_t begin, size_t max_elements) {
  Batch piece = states;
  for (const Call& call : calls_) {
    if (call.holistic != nullptr) {
      const VectorPtr whole = flatten(states.columns[call.first_state], pool_);
      const MutableVectorPtr part = Vector::flat(whole->type(), states.size, pool_);
      std::transform(whole->values<ListEntry>(), whole->values<ListEntry>() + states.size,
                     part->mutable_values<ListEntry>(), [=](ListEntry entry) {
                       const auto skipped = static_cast<uint32_t>(std::min<size_t>(begin, entry.size));
                       return ListEntry{entry.offset + skipped,
                                        static_cast<uint32_t>(std::min<size_t>(entry.size - skipped, max_elements))};
                     });
      part->set_children(whole->children());
      part->set_children({ElementsInOrder(*part).gather(pool_)});  // Or each piece would be measured with all of them.
      for (uint32_t offset = 0; ListEntry & entry : std::span(part->mutable_values<ListEntry>(), states.size))
        entry.offset = std::exchange(offset, offset + entry.size);
      piece.columns[call.first_state] = part;
    } else if (begin > 0) {
      const std::unique_ptr<Accumulator> empty = call.spec.make_accumulator(pool_);
      empty->resize(states.size);
      std::ranges::move(empty->states(0, states.size), piece.columns.begin() + call.first_state);
    }
  }
  return piece;
}

void Groups::cut_long_states(const Batch& states, size_t max_elements, const std::function<void(const Batch&)>& visit) {
  if (!is_holistic_) return visit(states);
  Batch rest = states;
  for (size_t begin = 0; rest.size > 0; begin += max_elements) {
    PoolArray<uint32_t> longer(pool_);
    for (const Call& call : calls_) {
      if (call.holistic == nullptr) continue;
      const VectorPtr lists = flatten(rest.columns[call.first_state], pool_);
      for (uint32_t row = 0; row < rest.size; ++row) {
        if (lists->values<ListEntry>()[row].size > begin + max_elements) longer.push_back(row);
      }
    }
    visit(begin == 0 && longer.empty() ? rest : piece_of_states(rest, begin, max_elements));
    std::sort(longer.begin(), longer.end());
    longer.resize(std::unique(longer.begin(), longer.end()) - longer.begin());
    rest = take(rest, longer, pool_);
    MemoryBudget(pool_).check_cancelled();
  }
}

void Groups::clear(size_t expected_size) {
  is_empty_ = true;
  table_.clear(expected_size);
  for (const Call& call : calls_) {
    call.accumulator->clear();
    call.accumulator->resize(size());
  }
}

}  // namespace quern
