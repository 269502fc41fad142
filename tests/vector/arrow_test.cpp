// The C data interface against itself. tests/python/test_frames.py checks the same conversions against pyarrow.
#include <gtest/gtest.h>

#include "quern/vector/arrow/c_interface.h"
#include "support/random_vectors.h"

namespace quern {
namespace {

class Arrow : public testing::Test {
 protected:
  /// Arrow's decimals and intervals do not hold all values of these.
  static bool is_exportable(const Type& type) {
    return type != TypeId::kHugeInt && type != TypeId::kInterval &&
           std::all_of(type.fields().begin(), type.fields().end(),
                       [](const Field& f) { return is_exportable(f.type); });
  }

  static std::pair<ArrowField, ArrowData> hand_over(const ArrowField& field, ArrowData data) {
    ArrowSchema schema;
    ArrowArray array;
    export_arrow_schema(field, schema);
    export_arrow_array(field, std::move(data), array);
    ArrowField imported = import_arrow_schema(schema);
    schema.release(&schema);
    return {imported, import_arrow_array(imported, array)};
  }

  ArrowData export_value(const Value& value, const ArrowExportOptions& options = {}) {
    const VectorPtr vector = Vector::constant(value, 1, *pool);
    return to_arrow(make_arrow_field({"x", value.type()}, options), {&vector, 1}, *pool);
  }

  MemoryPoolPtr pool = MemoryPool::make_root();
  test::RandomVectors random{1, *pool};
};

TEST_F(Arrow, PartsAreJoinedAndAnyRowsComeBack) {
  for (int round = 0; round < 600; ++round) {
    const Type type = random.type();
    if (!is_exportable(type)) continue;
    SCOPED_TRACE(type.to_string());
    std::vector<Value> values;
    std::vector<VectorPtr> parts(1 + random.below(3));
    for (VectorPtr& part : parts) {
      const std::vector<Value> some = random.values(type, 1 + random.below(140));
      values.insert(values.end(), some.begin(), some.end());
      part = random.encode(type, some);
    }
    const ArrowField exported = make_arrow_field(
        {"x", type},
        {.strings = static_cast<ArrowExportOptions::Strings>(round % 3), .has_large_lists = round % 2 == 0});
    const auto [field, data] = hand_over(exported, to_arrow(exported, parts, *pool));
    parts.clear();
    ASSERT_EQ(field.type, type);

    const size_t begin = random.below(values.size());
    const size_t count = random.below(values.size() - begin + 1);
    const VectorPtr range = from_arrow(field, data, begin, count, {}, *pool);
    std::vector<uint32_t> rows;
    for (size_t i = 0; i < count; ++i) {
      ASSERT_EQ(range->value_at(i), values[begin + i]) << i;
      if (random.below(3) == 0) rows.push_back(i);
    }
    const VectorPtr picked = from_arrow(field, data, begin, rows, {}, *pool);
    for (size_t i = 0; i < rows.size(); ++i) ASSERT_EQ(picked->value_at(i), values[begin + rows[i]]) << i;
  }
}

TEST_F(Arrow, ForeignMemoryIsSharedOnlyWhereItHasPadding) {
  static constexpr std::array<int64_t, 100> kValues{};
  bool is_released = false;
  std::array<const void*, 2> buffers{nullptr, kValues.data()};
  ArrowArray array{.length = kValues.size(), .n_buffers = 2, .buffers = buffers.data(), .private_data = &is_released};
  array.release = [](ArrowArray* self) { *static_cast<bool*>(self->private_data) = true; };
  const ArrowField field = make_arrow_field({"x", TypeId::kBigInt});
  ArrowData data = import_arrow_array(field, array);
  VectorPtr shared = from_arrow(field, data, 2, 90, {}, *pool);
  const VectorPtr copied = from_arrow(field, data, 2, 91, {}, *pool);
  EXPECT_EQ(shared->values<int64_t>(), &kValues[2]);
  EXPECT_NE(copied->values<int64_t>(), &kValues[2]);
  data = {};
  EXPECT_FALSE(is_released);
  shared.reset();
  EXPECT_TRUE(is_released);
}

TEST_F(Arrow, AnExportedArrayKeepsItsPool) {
  ArrowArray array;
  MemoryPoolPtr child = pool->add_child("query");
  const ArrowField field = make_arrow_field({"x", TypeId::kBigInt});
  const std::vector<VectorPtr> parts{Vector::constant(Value::bigint(7), 3, *pool)};
  export_arrow_array(field, to_arrow(field, parts, *child), array);
  const std::weak_ptr<MemoryPool> watched = std::exchange(child, nullptr);
  EXPECT_FALSE(watched.expired());
  EXPECT_EQ(static_cast<const int64_t*>(array.buffers[1])[2], 7);
  array.release(&array);
  EXPECT_TRUE(watched.expired());
}

TEST_F(Arrow, ValuesThatDoNotFitAreErrors) {
  EXPECT_NO_THROW(export_value(Value::from_stored(TypeId::kHugeInt, kPowersOfTen[38] - 1)));
  EXPECT_THROW(export_value(Value::from_stored(TypeId::kHugeInt, -kPowersOfTen[38])), Error);
  EXPECT_THROW(export_value(Value::from_stored(TypeId::kUHugeInt, ~uint128_t{0})), Error);
  EXPECT_THROW(export_value(Value::from_interval({0, 0, INT64_MAX / 999})), Error);
  EXPECT_THROW(export_value(Value::from_interval({1, 0, 0}), {.intervals_as_durations = true}), Error);
}

}  // namespace
}  // namespace quern
