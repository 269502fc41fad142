#include "quern/exec/join/columns.h"

#include <array>

#include "quern/vector/vector_ops.h"

namespace quern {

PairColumns::PairColumns(const ColumnSet& wanted, const Schema& probe, const Schema& build) {
  const auto add_side = [&](const Schema& side, std::vector<size_t>& positions) {
    for (size_t position = 0; position < side.size(); ++position) {
      if (!wanted.contains(side[position].id)) continue;
      schema_.push_back(side[position]);
      positions.push_back(position);
    }
  };
  add_side(probe, probe_columns_);
  add_side(build, build_columns_);
}

void PairColumns::add_alias(const Column& column, size_t probe_position) {
  schema_.insert(schema_.begin(), column);
  probe_columns_.insert(probe_columns_.begin(), probe_position);
  ++num_aliases_;
}

Batch PairColumns::of_probe(const Batch& probe) const {
  Batch batch{probe.size, {}};
  batch.columns.reserve(schema_.size() + 1);
  for (const size_t position : probe_columns_) batch.columns.push_back(probe.columns[position]);
  return batch;
}

Batch PairColumns::of_probe(const Batch& probe, const Buffer& rows, size_t count, bool are_reused,
                            MemoryPool& pool) const {
  Batch batch = of_probe(probe);
  const uint32_t* positions = rows.as<uint32_t>();
  if (count == probe.size && are_consecutive({positions, count})) return batch;
  if (!are_reused) return take_lazily(batch, rows, count, pool);
  for (VectorPtr& column : batch.columns) column = VectorPtr(load(column));
  if (positions[0] != positions[count - 1]) return take_lazily(batch, rows, count, pool);
  for (VectorPtr& column : batch.columns)
    column = Vector::constant(flatten(take(column, {positions, 1}, pool), pool), count);
  batch.size = count;
  return batch;
}

void PairColumns::add_build(Batch& batch, const JoinBuild& build, const Buffer& numbers, bool has_missing,
                            MemoryPool& pool) const {
  if (!build_columns_.empty()) build.rows().view(build_columns_, numbers, has_missing, batch, pool);
}

Batch PairColumns::of_build(const JoinBuild& build, const Buffer& numbers, size_t count, MemoryPool& pool) const {
  const JoinRows& rows = build.rows();
  Batch batch{count, {}};
  for (size_t i = 0; i < probe_columns_.size(); ++i) {
    if (i < num_aliases_) {
      rows.view(std::array{position_of(rows.columns(), schema_[i].id)}, numbers, false, batch, pool);
    } else {
      batch.columns.push_back(all_null(schema_[i].type, count, pool));
    }
  }
  add_build(batch, build, numbers, false, pool);
  return batch;
}

}  // namespace quern
