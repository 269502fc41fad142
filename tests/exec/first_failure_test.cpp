// One driver runs out of memory at each allocation in turn, and another goes on before the task has stopped.
#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "quern/exec/aggregate/sink.h"
#include "quern/exec/join/collector.h"
#include "quern/expr/state/collector.h"
#include "quern/memory/faults.h"
#include "quern/vector/value.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kNumRows = 40;

class AfterFailure : public testing::Test {
 protected:
  static Value text_of(int64_t key) { return Value::varchar("long enough to be stored apart " + std::to_string(key)); }

  Batch make_rows() const {
    std::vector<Value> keys;
    std::vector<Value> texts;
    for (size_t row = 0; row < kNumRows; ++row) {
      keys.push_back(Value::bigint(static_cast<int64_t>(row * 7 % kNumRows)));
      texts.push_back(text_of(keys.back().as<int64_t>()));
    }
    return {kNumRows, {make_vector(types[0], keys, *root), make_vector(types[1], texts, *root)}};
  }

  /// With 0, no allocation is made to fail.
  bool runs_out_at(int64_t nth, const std::function<void()>& work) const {
    Faults::of(*root).fail_at(Fault::kAllocation, nth);
    try {
      work();
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kOutOfMemory);
      return true;
    }
    Faults::of(*root).fail_at(Fault::kAllocation, 0);
    return false;
  }

  const std::vector<Type> types = {TypeId::kBigInt, TypeId::kVarchar};
  const ExecOptions options{.threads = 2, .morsel_size = kNumRows};
  const MemoryPoolPtr root = MemoryPool::make_root();
  const MemoryPoolPtr node = root->add_child("query")->add_child("node");
  const MemoryPoolPtr pools[2] = {node->add_child("first"), node->add_child("second")};
  const OperatorContext first{options, *pools[0]};
  const OperatorContext second{options, *pools[1]};
};

TEST_F(AfterFailure, JoinDoesNotPartitionHalfWrittenRows) {
  const Batch rows = make_rows();
  for (int64_t nth = 1;; ++nth) {
    JoinCollector collector(types, {0}, 0);
    const auto add = [&](size_t capacity, const OperatorContext& context) {
      collector.add(collector.store_for(context.pool), rows, capacity, context);
    };
    if (!runs_out_at(nth, [&] { add(SIZE_MAX, first); })) {
      EXPECT_GT(nth, 1);
      break;
    }
    EXPECT_TRUE(runs_out_at(0, [&] { add(0, second); })) << nth;
  }
}

TEST_F(AfterFailure, GroupsAreNotReadHalfSorted) {
  const GroupingCall list{[](MemoryPool& pool) { return std::make_unique<Collector>(TypeId::kVarchar, false, pool); },
                          {size_t{1}}};
  for (int64_t nth = 1;; ++nth) {
    const auto store = std::make_shared<GroupStore>(Grouping{types, 1, {list}});
    const std::shared_ptr<SinkFactory> sinks = make_aggregate_sink({{{0, 1}, store}}, false);
    const std::unique_ptr<Sink> sink = sinks->make(first);
    sink->consume(make_rows());
    sink->finish();
    while (const std::optional<Phase> phase = sinks->next_phase(first)) {
      for (size_t job = 0; job < phase->num_jobs; ++job) phase->run(job, first);
    }
    ASSERT_GT(store->start(first), 1);
    const auto read = [&](const OperatorContext& context) {
      const std::unique_ptr<Source> source = store->make(context);
      source->claim();
      const Batch groups = source->next().value();
      for (size_t row = 0; row < groups.size; ++row) {
        EXPECT_EQ(groups.columns[1]->value_at(row),
                  Value::nested(Type::list(types[1]), {text_of(groups.columns[0]->value_at(row).as<int64_t>())}));
      }
    };
    if (!runs_out_at(nth, [&] { read(first); })) {
      EXPECT_GT(nth, 1);
      break;
    }
    runs_out_at(0, [&] { read(second); });  // It may fail too, but must give no wrong list.
  }
}

}  // namespace
}  // namespace quern
