// The SIMD loops and column filters against plain loops, on each target.
#include <gtest/gtest.h>

#include "quern/expr/arithmetic_kernels.h"
#include "quern/expr/bitmap_kernels.h"
#include "quern/expr/value_filters.h"
#include "quern/vector/vector_ops.h"
#include "support/sample_values.h"
#include "support/simd_targets.h"

namespace quern {
namespace {

constexpr size_t kSizes[] = {1, 7, 64, 65, 331};

class Kernels : public ::testing::Test {
 protected:
  /// Calls check(type, size) on each target.
  template <typename Check>
  void for_each_case(Check check) {
    test::for_each_simd_target([&] {
      for (const Type& type : test::SampleValues::plain_types()) {
        SCOPED_TRACE(type.to_string());
        for (const size_t size : kSizes) check(type, size);
      }
    });
  }

  std::vector<Value> values(const Type& type, size_t size, bool has_nulls = false) {
    const bool extremes = !sample.one_in(3);
    std::vector<Value> result;
    while (result.size() < size)
      result.push_back(has_nulls && sample.one_in(5) ? Value::null(type) : sample.value(type, extremes));
    return result;
  }

  Buffer random_bits(size_t size) {
    Buffer words = Buffer::of<uint64_t>(bits::num_words(size), *pool);
    for (size_t i = 0; i < bits::num_words(size); ++i) words.as<uint64_t>()[i] = sample.below(UINT64_MAX);
    return words;
  }

  static bool fits_lanes(const Type& type) { return storage_width(type.storage()) <= sizeof(uint64_t); }

  MemoryPoolPtr pool = MemoryPool::make_root();
  test::SampleValues sample{1};
  uint64_t passed[6] = {};
};

bool is_inside(const Value& value, const ValueRange& range) {
  return (!range.min || value.compare(*range.min) >= (range.includes_min ? 0 : 1)) &&
         (!range.max || value.compare(*range.max) <= (range.includes_max ? 0 : -1));
}

TEST_F(Kernels, RangeFiltersPassExactlyTheirRange) {
  for_each_case([&](const Type& type, size_t size) {
    const std::vector<Value> rows = values(type, size, true);
    const VectorPtr flat = make_vector(type, rows, *pool);
    for (int round = 0; round < 8; ++round) {
      ValueRange range{.includes_min = !sample.one_in(3), .includes_max = !sample.one_in(3)};
      if (!sample.one_in(3)) range.min = sample.value(type, true);
      if (!sample.one_in(3)) range.max = range.min && sample.one_in(3) ? *range.min : sample.value(type, true);
      const bool passes_null = sample.one_in(2);
      make_range_filter(type, range, passes_null)->test(*flat, passed, *pool);
      for (size_t i = 0; i < size; ++i) {
        ASSERT_EQ(bits::test(passed, i), rows[i].is_null() ? passes_null : is_inside(rows[i], range))
            << rows[i].to_string();
      }
    }
  });
}

TEST_F(Kernels, SetFiltersPassExactlyTheirMembers) {
  for_each_case([&](const Type& type, size_t size) {
    const std::vector<Value> rows = values(type, size, true);
    const std::vector<Value> members = values(type, sample.below(24));
    const ColumnFilterPtr filter = make_set_filter(type, members);
    filter->test(*make_vector(type, rows, *pool), passed, *pool);
    for (size_t i = 0; i < size; ++i) {
      const bool is_member =
          std::ranges::any_of(members, [&](const Value& member) { return member.compare(rows[i]) == 0; });
      ASSERT_EQ(bits::test(passed, i), is_member) << rows[i].to_string();
      ASSERT_EQ(filter->may_pass_between(rows[i], rows[i]), is_member);
    }
  });
}

TEST_F(Kernels, ComparisonsFollowTheOrderOfValues) {
  for_each_case([&](const Type& type, size_t size) {
    if (!fits_lanes(type)) return;
    const std::vector<Value> left = values(type, size);
    const std::vector<Value> right = values(type, size);
    const VectorPtr lefts = make_vector(type, left, *pool);
    const VectorPtr rights = make_vector(type, right, *pool);
    test_less(type.storage(), lefts->values<uint8_t>(), rights->values<uint8_t>(), size, passed);
    for (size_t i = 0; i < size; ++i) ASSERT_EQ(bits::test(passed, i), left[i].compare(right[i]) < 0);
    test_equal(type.storage(), lefts->values<uint8_t>(), rights->values<uint8_t>(), size, passed);
    for (size_t i = 0; i < size; ++i) ASSERT_EQ(bits::test(passed, i), left[i].compare(right[i]) == 0);
  });
}

TEST_F(Kernels, BlendOverwritesOnlyMaskedSlots) {
  for_each_case([&](const Type& type, size_t size) {
    if (!fits_lanes(type)) return;
    const std::vector<Value> before = values(type, size);
    const std::vector<Value> source = values(type, size);
    const VectorPtr out = make_vector(type, before, *pool);
    const Buffer mask = random_bits(size);
    const bool is_constant = sample.one_in(2);
    blend(storage_width(type.storage()), {make_vector(type, source, *pool)->values<uint8_t>(), is_constant},
          mask.as<uint64_t>(), size, out->values_buffer().data());
    for (size_t i = 0; i < size; ++i) {
      ASSERT_TRUE(out->value_at(i) == (bits::test(mask.as<uint64_t>(), i) ? source[is_constant ? 0 : i] : before[i]));
    }
  });
}

TEST_F(Kernels, BitsAreLookedUpAndSpreadToBytes) {
  for_each_case([&](const Type&, size_t size) {
    const auto table_size = sample.pick<size_t>({1, 32, 33, 128, 129, 256, 257, 512, 513, 5000});
    const Buffer table = random_bits(table_size);
    std::vector<uint32_t> indices(size);
    for (uint32_t& index : indices) index = sample.below(table_size);
    look_up_bits(table.as<uint64_t>(), table_size, indices.data(), size, passed);
    const Buffer bytes = Buffer::allocate(size, *pool);
    const bool set_value = sample.one_in(2);
    bits_to_bytes(passed, size, set_value, bytes.data());
    for (size_t i = 0; i < size; ++i)
      ASSERT_EQ(bytes.data()[i], bits::test(table.as<uint64_t>(), indices[i]) == set_value);
  });
}

Value plain_result(Operation operation, const Value& left, const Value& right) {
  return visit_storage(left.type().storage(), [&]<typename T>() -> Value {
    if constexpr (sizeof(T) <= sizeof(uint64_t)) {
      using Wide = std::conditional_t<std::is_floating_point_v<T>, T, uint64_t>;
      const auto x = static_cast<Wide>(left.as<T>());
      const auto y = static_cast<Wide>(right.as<T>());
      const Wide result = operation == Operation::kAdd        ? x + y
                          : operation == Operation::kSubtract ? x - y
                          : operation == Operation::kMultiply ? x * y
                                                              : x / y;
      return Value::from_stored(left.type(), static_cast<T>(result));
    }
    QUERN_UNREACHABLE();
  });
}

TEST_F(Kernels, UncheckedArithmeticWrapsAround) {
  for_each_case([&](const Type& type, size_t size) {
    if (!fits_lanes(type) || !type.is_numeric()) return;
    const std::vector<Value> left = values(type, size);
    const std::vector<Value> right = values(type, size);
    const auto operation = static_cast<Operation>(sample.below(type.is_floating() ? 4 : 3));
    const size_t constant_side = sample.below(3);
    const MutableVectorPtr out = Vector::flat(type, size, *pool);
    compute_unchecked(
        operation, type.storage(), {make_vector(type, left, *pool)->values<uint8_t>(), constant_side == 0},
        {make_vector(type, right, *pool)->values<uint8_t>(), constant_side == 1}, size, out->mutable_values<uint8_t>());
    for (size_t i = 0; i < size; ++i) {
      const Value wanted = plain_result(operation, left[constant_side == 0 ? 0 : i], right[constant_side == 1 ? 0 : i]);
      ASSERT_EQ(out->value_at(i).compare(wanted), 0);
    }
  });
}

TEST_F(Kernels, QuotientsJustBelowAnIntegerAreExact) {
  test::for_each_simd_target([&] {
    for (const int64_t divisor : {1LL, 3LL, 7LL, 1'000'003LL, (1LL << 40) + 1}) {
      std::vector<int64_t> dividends;
      for (int64_t i = 0; i < 50; ++i)
        dividends.push_back((((1LL << 52) / divisor - i) * divisor - i % 2) * (i % 3 ? 1 : -1));
      std::vector<int64_t> out(dividends.size());
      compute_unchecked(Operation::kDivide, Storage::kInt64, {dividends.data()}, {&divisor, true}, out.size(),
                        out.data());
      for (size_t i = 0; i < out.size(); ++i) ASSERT_EQ(out[i], dividends[i] / divisor);
    }
  });
}

TEST_F(Kernels, RoundedQuotientsAreExact) {
  using enum Rounding;
  test::for_each_simd_target([&] {
    for (const int64_t unit : {1LL, 2LL, 3LL, 10LL, 8191LL, 8192LL, 86'400'000'000LL, (1LL << 49) - 1, 1LL << 49,
                               1LL << 50, 1'000'000'000'000'000'000LL}) {
      std::vector<int64_t> values = {INT64_MIN, INT64_MAX};
      for (const int64_t near : {0LL, 1LL << 51, 1LL << 52, 1LL << 53, 1LL << 62}) {
        for (int64_t i = 0; i < 24; ++i)
          values.push_back((near / unit * unit - i / 6 * (unit / 2) + i % 3 - 1) * (i % 2 == 0 ? 1 : -1));
      }
      std::mt19937_64 random(unit);
      for (int i = 0; i < 3000; ++i)
        values.push_back((static_cast<int64_t>(random()) >> (1 + i % 63)) / unit * unit + i % 5 - 2);
      std::vector<int64_t> out(values.size());
      for (const Rounding rounding : {kHalfAway, kHalfEven, kTowardZero, kDown, kUp}) {
        divide_rounding(values.data(), values.size(), unit, rounding, out.data());
        for (size_t i = 0; i < out.size(); ++i) ASSERT_EQ(out[i], divide_rounding<int128_t>(values[i], unit, rounding));
      }
      floor_remainders(values.data(), values.size(), unit, out.data());
      for (size_t i = 0; i < out.size(); ++i) ASSERT_EQ(out[i], (values[i] % unit + unit) % unit);
    }
  });
}

TEST_F(Kernels, IntegersDivideAsDoubles) {
  for_each_case([&](const Type& type, size_t size) {
    if (type.storage() != Storage::kInt64) return;
    const VectorPtr integers = make_vector(type, values(type, size), *pool);
    const auto divisor = sample.pick<double>({1, 100});
    std::vector<double> out(size);
    divide_as_doubles(integers->values<int64_t>(), size, divisor, out.data());
    for (size_t i = 0; i < size; ++i) ASSERT_EQ(out[i], static_cast<double>(integers->values<int64_t>()[i]) / divisor);
  });
}

}  // namespace
}  // namespace quern
