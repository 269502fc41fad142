#include "quern/vector/vector_ops.h"

#include <gtest/gtest.h>

#include <numeric>

#include "quern/vector/compare.h"
#include "quern/vector/vector_builder.h"
#include "support/random_vectors.h"

namespace quern {
namespace {

/// Runs a check on random vectors of every type and encoding, beside the values that they hold.
class VectorOps : public testing::Test {
 protected:
  template <typename Check>
  void for_random_vectors(Check&& check) {
    for (int round = 0; round < 400; ++round) {
      const Type type = random.type();
      SCOPED_TRACE(type.to_string());
      const std::vector<Value> values = random.values(type, 1 + random.below(140));
      check(random.encode(type, values), values);
    }
  }

  static void expect_values(const VectorPtr& vector, const std::vector<Value>& expected) {
    ASSERT_EQ(vector->size(), expected.size());
    const std::optional<Bounds>& bounds = load(vector)->bounds();
    for (size_t row = 0; row < expected.size(); ++row) {
      ASSERT_EQ(vector->value_at(row), expected[row]) << row;
      if (!bounds || expected[row].is_null()) continue;
      ASSERT_TRUE(bounds->min <= expected[row].as<int128_t>() && expected[row].as<int128_t>() <= bounds->max);
    }
  }

  Buffer random_rows(size_t count, size_t limit) {
    Buffer rows = Buffer::of<uint32_t>(count, *pool);
    for (size_t i = 0; i < count; ++i) rows.as<uint32_t>()[i] = random.below(limit);
    return rows;
  }

  static Rows view(const Buffer& rows) { return {rows.as<uint32_t>(), rows.size() / sizeof(uint32_t)}; }

  static std::vector<Value> pick(const std::vector<Value>& values, Rows rows) {
    std::vector<Value> picked;
    for (const uint32_t row : rows) picked.push_back(row == kNoRow ? Value::null(values[0].type()) : values[row]);
    return picked;
  }

  MemoryPoolPtr pool = MemoryPool::make_root();
  test::RandomVectors random{1, *pool};
};

TEST_F(VectorOps, FlattenSliceAndCopyKeepTheValues) {
  for_random_vectors([&](const VectorPtr& vector, const std::vector<Value>& values) {
    expect_values(flatten(vector, *pool), values);
    expect_values(deep_copy({values.size(), {vector}}, *pool).columns[0], values);
    const size_t begin = random.below(values.size());
    const size_t count = random.below(values.size() - begin + 1);
    const auto part = std::span(values).subspan(begin, count);
    expect_values(slice(vector, begin, count, *pool), {part.begin(), part.end()});
  });
}

TEST_F(VectorOps, TakesCompose) {
  for_random_vectors([&](const VectorPtr& vector, const std::vector<Value>& values) {
    const Buffer first = random_rows(70, values.size());
    const Buffer second = random_rows(30, 70);
    const Batch once = take_lazily({values.size(), {vector, vector}}, first, 70, *pool);
    const std::vector<Value> expected = pick(pick(values, view(first)), view(second));
    expect_values(take_lazily(once, second, 30, *pool).columns[1], expected);
    expect_values(take(once.columns[0], view(second), *pool), expected);
    for (size_t i = 0; i < 70; i += 3) first.as<uint32_t>()[i] = kNoRow;
    expect_values(take_or_null(vector, view(first), *pool), pick(values, view(first)));
  });
}

TEST_F(VectorOps, BuilderAppendsAcrossWordBoundaries) {
  for_random_vectors([&](const VectorPtr& vector, const std::vector<Value>& values) {
    VectorBuilder builder(vector->type(), *pool);
    builder.append(vector);
    builder.append_nulls(3);
    builder.append(vector);
    builder.append(values[0]);
    std::vector<Value> expected = values;
    expected.insert(expected.end(), 3, Value::null(vector->type()));
    expected.insert(expected.end(), values.begin(), values.end());
    expected.push_back(values[0]);
    expect_values(builder.finish(), expected);
  });
}

TEST_F(VectorOps, OrderAndHashAgreeWithValues) {
  for_random_vectors([&](const VectorPtr& vector, const std::vector<Value>& values) {
    std::vector<uint64_t> hashes(values.size());
    hash_rows(vector, hashes.data(), *pool);
    for (size_t left = 0; left < values.size(); ++left) {
      const size_t right = random.below(values.size());
      const int expected = std::clamp(values[left].compare(values[right]), -1, 1);
      ASSERT_EQ(std::clamp(compare_rows(*vector, left, *vector, right), -1, 1), expected);
      ASSERT_EQ(hashes[left], values[left].hash());
      ASSERT_TRUE(expected != 0 || hashes[left] == hashes[right]);
    }
  });
}

}  // namespace
}  // namespace quern
