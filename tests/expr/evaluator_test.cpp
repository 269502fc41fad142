// How much work the evaluator does, which results do not show.
#include "quern/expr/evaluator.h"

#include <gtest/gtest.h>

#include <numeric>

#include "quern/expr/scalar_kernel.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// Whether a BIGINT is at least `limit`. Counts its rows, and fails on 13.
class CountingKernel final : public ScalarKernel {
 public:
  CountingKernel(int64_t limit, size_t& num_rows) : limit_(limit), num_rows_(num_rows) {}

  VectorPtr apply(const KernelInput& input) override {
    num_rows_ += input.size;
    const VectorPtr flat = flatten(input.args[0], input.pool);
    const MutableVectorPtr result = Vector::flat(TypeId::kBoolean, input.size, input.pool);
    for (size_t row = 0; row < input.size; ++row) {
      const int64_t value = flat->values<int64_t>()[row];
      if (value == 13) fail(ErrorCode::kInvalidInput, "unlucky");
      result->mutable_values<uint8_t>()[row] = value >= limit_ ? 1 : 0;
    }
    return result;
  }

 private:
  int64_t limit_;
  size_t& num_rows_;
};

class EvaluatorWork : public ::testing::Test {
 protected:
  ExprPtr at_least(int64_t limit, size_t& num_rows) const {
    ScalarFunction function{.name = fmt::format("at_least_{}", limit)};
    function.make_kernel = [limit, &num_rows](const Expr&, const EvalOptions&) {
      return std::make_unique<CountingKernel>(limit, num_rows);
    };
    return make_call(std::make_shared<ScalarFunction>(function), TypeId::kBoolean, {make_column(schema[0])});
  }

  VectorPtr count_from(int64_t first, size_t size) const {
    const MutableVectorPtr vector = Vector::flat(TypeId::kBigInt, size, *pool);
    std::iota(vector->mutable_values<int64_t>(), vector->mutable_values<int64_t>() + size, first);
    return vector;
  }

  /// Repeats the first `num_used` entries.
  Batch cycle(const VectorPtr& entries, size_t num_used, size_t size) const {
    Buffer indices = Buffer::of<uint32_t>(size, *pool);
    for (size_t row = 0; row < size; ++row) indices.as<uint32_t>()[row] = row % num_used;
    return {size, {Vector::dictionary(entries, std::move(indices), size)}};
  }

  size_t count_passing(Predicate& predicate, const Batch& batch) const {
    return predicate.select(batch, Buffer::of<uint32_t>(batch.size, *pool).as<uint32_t>());
  }

  MemoryPoolPtr pool = MemoryPool::make_root();
  Schema schema{{1, TypeId::kBigInt, "x"}};
  size_t rows_seen = 0;
};

TEST_F(EvaluatorWork, EqualPartsRunOnce) {
  Evaluator evaluator({at_least(0, rows_seen), at_least(0, rows_seen)}, schema, {}, *pool);
  evaluator.evaluate({10, {count_from(0, 10)}});
  EXPECT_EQ(rows_seen, 10);
}

TEST_F(EvaluatorWork, DictionaryEntriesRunOnceAcrossBatches) {
  Predicate predicate(at_least(3, rows_seen), schema, {}, *pool);
  const VectorPtr entries = count_from(0, 5);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(count_passing(predicate, cycle(entries, 5, 100)), 40);
  EXPECT_EQ(rows_seen, 5);
  EXPECT_EQ(count_passing(predicate, cycle(count_from(1, 5), 5, 100)), 60);
  EXPECT_EQ(rows_seen, 10);
}

TEST_F(EvaluatorWork, FewRowsDoNotPayForALargeDictionary) {
  Predicate predicate(at_least(0, rows_seen), schema, {}, *pool);
  EXPECT_EQ(count_passing(predicate, cycle(count_from(100, 1000), 10, 10)), 10);
  EXPECT_EQ(rows_seen, 10);
}

TEST_F(EvaluatorWork, AnEntryFailsOnlyIfARowHasIt) {
  Predicate predicate(at_least(0, rows_seen), schema, {}, *pool);
  const VectorPtr entries = count_from(10, 4);
  EXPECT_EQ(count_passing(predicate, cycle(entries, 3, 100)), 100);
  EXPECT_THROW(count_passing(predicate, cycle(entries, 4, 100)), Error);
}

TEST_F(EvaluatorWork, ATermThatDropsNothingMovesLast) {
  size_t other_rows = 0;
  Predicate predicate(make_and({at_least(0, rows_seen), at_least(2090, other_rows)}), schema, {}, *pool);
  const Batch batch{2000, {count_from(100, 2000)}};
  for (int i = 0; i < 10; ++i) EXPECT_EQ(count_passing(predicate, batch), 10);
  rows_seen = 0;
  count_passing(predicate, batch);
  EXPECT_EQ(rows_seen, 10);
}

}  // namespace
}  // namespace quern
