#include "quern/exec/operators/filter.h"

#include <utility>

#include "quern/base/backoff.h"
#include "quern/exec/operators/batch_transform.h"
#include "quern/expr/evaluator.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// Applies one sideways filter for one driver, and rests it while it drops too little to pay.
class SidewaysTest {
 public:
  SidewaysTest(size_t position, std::shared_ptr<const DynamicFilter> source, bool may_rest)
      : position_(position), source_(std::move(source)), may_rest_(may_rest) {}

  Batch apply(Batch batch, MemoryPool& pool) {
    if (const uint64_t version = source_->version(); version != version_) {
      version_ = version;
      filter_ = source_->current();
    }
    if (!filter_ || batch.size == 0 || !testing_.is_due()) return batch;
    const Buffer passed = Buffer::of<uint64_t>(bits::num_words(batch.size), pool);
    filter_->test(*flatten(batch.columns[position_], pool), passed.as<uint64_t>(), pool);
    const size_t count = bits::count(passed.as<uint64_t>(), batch.size);
    if (count == batch.size && !may_rest_) return batch;
    if (may_rest_ && 4 * count > 3 * batch.size) {
      testing_.note_failure();
      return batch;
    }
    const Buffer rows = Buffer::of<uint32_t>(count, pool);
    bits::to_positions(passed.as<uint64_t>(), batch.size, rows.as<uint32_t>());
    return take_lazily(batch, rows, count, pool);
  }

 private:
  size_t position_;
  std::shared_ptr<const DynamicFilter> source_;
  bool may_rest_;
  ColumnFilterPtr filter_;
  uint64_t version_ = 0;
  Backoff testing_{15};
};

}  // namespace

void add_filter(Stream& stream, const PlanNode& node, const ExprPtr& predicate, const ColumnSet& kept) {
  Schema output = columns_among(stream.columns, kept);
  std::vector<size_t> positions;
  for (const Column& column : output) positions.push_back(position_of(stream.columns, column.id));
  const auto make_function = [predicate, positions, input = stream.columns](const OperatorContext& context) {
    const auto test = std::make_shared<Predicate>(predicate, input, context.options.eval, context.pool);
    return [test, &positions, &pool = context.pool](const Batch& batch) {
      const Buffer rows = Buffer::of<uint32_t>(batch.size, pool);
      const size_t count = test->select(batch, rows.as<uint32_t>());
      if (count == 0) return Batch();
      Batch passed{batch.size, {}};
      for (const size_t position : positions) passed.columns.push_back(batch.columns[position]);
      return count == batch.size ? passed : take_lazily(passed, rows, count, pool);
    };
  };
  stream.add(node, batch_transform(make_function), std::move(output));
}

void add_sideways_filters(Stream& stream, const PlanNode& node, const std::vector<SidewaysFilter>& filters,
                          bool may_rest) {
  const ColumnSet present = ids_of(stream.columns);
  std::vector<SidewaysTest> tests;
  for (const SidewaysFilter& filter : filters) {
    if (present.contains(filter.column))
      tests.emplace_back(position_of(stream.columns, filter.column), filter.filter, may_rest);
  }
  if (tests.empty()) return;
  const auto make_function = [tests](const OperatorContext& context) {
    return [tests = tests, &pool = context.pool](Batch batch) mutable {
      for (SidewaysTest& test : tests) batch = test.apply(std::move(batch), pool);
      return batch;
    };
  };
  stream.add(node, batch_transform(make_function), stream.columns);
}

Stream lower_filter(const Filter& filter, const Demand& demand, Lowering& lowering) {
  Demand below = demand;
  collect_columns(*filter.predicate, below.columns);
  Stream stream = lowering.lower(*filter.input(), below);
  add_filter(stream, filter, filter.predicate, demand.columns);
  return stream;
}

}  // namespace quern
