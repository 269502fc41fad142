// exec/join/columns.h: makes batches from the rows that a join has paired. No column is copied before it is
// read.
#pragma once

#include "quern/exec/join/build.h"

namespace quern {

class PairColumns {
 public:
  /// Those of `wanted` that either side has.
  PairColumns(const ColumnSet& wanted, const Schema& probe, const Schema& build);

  /// The probe's, then the build's.
  const Schema& schema() const { return schema_; }

  /// Adds a column of the build that in every pair equals one of the probe's, which then stands in for it.
  void add_alias(const Column& column, size_t probe_position);

  /// The probe's columns alone, untouched.
  Batch of_probe(const Batch& probe) const;
  /// The probe's columns at `count` rows, which do not fall. `are_reused` says that other rows will be taken too.
  Batch of_probe(const Batch& probe, const Buffer& rows, size_t count, bool are_reused, MemoryPool& pool) const;
  /// Appends the build's columns, for a number for each row of the batch.
  void add_build(Batch& batch, const JoinBuild& build, const Buffer& numbers, bool has_missing, MemoryPool& pool) const;

  /// Build rows without a partner.
  Batch of_build(const JoinBuild& build, const Buffer& numbers, size_t count, MemoryPool& pool) const;

 private:
  Schema schema_;
  size_t num_aliases_ = 0;  // They come first.
  std::vector<size_t> probe_columns_;
  std::vector<size_t> build_columns_;
};

}  // namespace quern
