#include "quern/exec/operators/aggregate_groups.h"

#include "quern/expr/state/columns.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

PoolArray<uint32_t> true_rows(const VectorPtr& condition, MemoryPool& pool) {
  const VectorPtr flat = flatten(condition, pool);
  PoolArray<uint64_t> passed(pool, bits::num_words(flat->size()));
  bits::from_bytes(flat->values<uint8_t>(), flat->size(), passed.data());
  if (const uint64_t* validity = flat->validity()) {
    for (size_t word = 0; word < passed.size(); ++word) passed[word] &= validity[word];
  }
  PoolArray<uint32_t> rows(pool, flat->size());
  rows.resize(bits::to_positions(passed.data(), flat->size(), rows.data()));
  return rows;
}

}  // namespace

Groups::Groups(const Grouping& grouping, MemoryPool& pool)
    : grouping_(grouping),
      pool_(pool),
      table_({grouping.row_types.begin(), grouping.row_types.begin() + grouping.num_keys}, pool),
      state_types_(grouping.row_types.begin(), grouping.row_types.begin() + grouping.num_keys) {
  std::vector<int> num_readers(grouping.row_types.size());
  for (const GroupingCall& spec : grouping.calls) {
    std::unique_ptr<Accumulator> accumulator = spec.make_accumulator(pool);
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
    calls_.push_back({spec, std::move(accumulator), std::move(constants), state_types_.size(), types.size()});
    state_types_.insert(state_types_.end(), types.begin(), types.end());
  }
}

bool Groups::is_dense() const {
  return table_.kind() == GroupTable::Kind::kDirect || table_.kind() == GroupTable::Kind::kRising;
}

bool Groups::keeps_rows() const {
  return std::any_of(calls_.begin(), calls_.end(), [](const Call& call) { return call.accumulator->keeps_rows(); });
}

RowGroups Groups::find_groups(const Batch& batch) {
  std::vector<VectorPtr> keys;
  for (size_t i = 0; i < grouping_.num_keys; ++i) keys.push_back(load(batch.columns[i]));
  const size_t size_before = size();
  const RowGroups groups = table_.find_or_add(keys, batch.size);
  if (size() > size_before) {
    for (const Call& call : calls_) call.accumulator->resize(size());
  }
  return groups;
}

void Groups::add_rows(const Batch& rows) {
  const RowGroups groups = find_groups(rows);
  std::vector<VectorPtr> columns = rows.columns;
  for (const size_t position : shared_numbers_) {
    if (load(columns[position])->is_dictionary()) columns[position] = flatten(columns[position], pool_);
  }
  for (const Call& call : calls_) feed(call, groups, columns);
}

void Groups::feed(const Call& call, RowGroups groups, Columns columns) {
  std::vector<VectorPtr> operands;
  for (size_t i = 0; i < call.constants.size(); ++i) {
    operands.push_back(call.constants[i] ? Vector::constant(call.constants[i], groups.size())
                                         : columns[std::get<size_t>(call.spec.operands[i])]);
  }
  const auto add = [&call](const RowGroups& kept, Columns values) {
    call.spec.takes_states ? call.accumulator->merge(kept, values) : call.accumulator->update(kept, values);
  };
  if (!call.spec.filter) return add(groups, operands);

  groups.leaves_no_group_empty = false;
  const PoolArray<uint32_t> rows = true_rows(columns[*call.spec.filter], pool_);
  if (rows.size() == groups.size()) return add(groups, operands);
  if (rows.empty()) return;
  const RowSubset subset(groups, operands, rows, pool_);
  add(subset.groups(), subset.columns());
}

void Groups::merge(const RowGroups& groups, const Batch& states) {
  for (const Call& call : calls_) {
    RowGroups own = groups;
    own.leaves_no_group_empty = !call.spec.filter;
    call.accumulator->merge(own, Columns(states.columns).subspan(call.first_state, call.num_states));
  }
}

void Groups::add_states(const Batch& states) { merge(find_groups(states), states); }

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

void Groups::for_each_states(size_t batch_size, const std::function<void(Batch)>& visit) {
  for (size_t begin = 0; begin < size(); begin += batch_size)
    visit(states(begin, std::min(batch_size, size() - begin)));
}

Batch Groups::output_of_distinct(Batch states) {
  if (grouping_.gives_states) return states;
  const PoolArray<uint32_t> ids = all_rows(states.size, pool_);
  for (const Call& call : calls_) call.accumulator->resize(states.size);
  merge({.ids = ids}, states);
  states.columns.resize(grouping_.num_keys);
  for (const Call& call : calls_) {
    states.columns.push_back(call.accumulator->results(0, states.size));
    call.accumulator->clear();
  }
  return states;
}

void Groups::clear(size_t expected_size) {
  table_.clear(expected_size);
  for (const Call& call : calls_) {
    call.accumulator->clear();
    call.accumulator->resize(size());
  }
}

}  // namespace quern
