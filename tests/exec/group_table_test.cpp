#include "quern/exec/hash/group_table.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "quern/exec/aggregate/chunk.h"
#include "quern/exec/hash/group_kernels.h"
#include "quern/expr/state/columns.h"
#include "quern/vector/compare.h"
#include "quern/vector/value.h"
#include "quern/vector/vector_ops.h"
#include "support/simd_targets.h"

namespace quern {
namespace {

using Key = std::vector<Value>;
using Kind = GroupTable::Kind;
using Random = std::mt19937_64;

struct KeyLess {
  bool operator()(const Key& left, const Key& right) const {
    return std::lexicographical_compare(left.begin(), left.end(), right.begin(), right.end(),
                                        [](const Value& a, const Value& b) { return a.compare(b) < 0; });
  }
};

/// A table beside the map that it must agree with.
class CheckedTable {
 public:
  explicit CheckedTable(const std::vector<Type>& types) : types_(types), table_(types, *pool_) {}

  /// With `as_dictionary`, the rows come twice over one base, so that what is remembered of its entries is used.
  Kind add(const std::vector<Key>& rows, bool as_dictionary = false) {
    std::vector<VectorPtr> columns;
    for (size_t column = 0; column < types_.size(); ++column) {
      std::vector<Value> values;
      for (const Key& row : rows) values.push_back(row[column]);
      columns.push_back(make_vector(types_[column], values, *pool_));
    }
    if (!as_dictionary) return check(columns, rows);
    for (const size_t step : {2, 1}) {
      const Buffer indices = Buffer::of<uint32_t>(rows.size(), *pool_);
      std::vector<Key> picked;
      for (size_t row = 0; row < rows.size(); ++row) picked.push_back(rows[indices.as<uint32_t>()[row] = row / step]);
      std::vector<VectorPtr> encoded;
      for (const VectorPtr& base : columns) encoded.push_back(Vector::dictionary(base, indices, rows.size()));
      check(encoded, picked);
    }
    return table_.kind();
  }

  /// Adds a row for each number in [begin, end).
  template <typename MakeKey>
  Kind add_range(int64_t begin, int64_t end, MakeKey make_key) {
    std::vector<Key> rows;
    for (int64_t i = begin; i < end; ++i) rows.push_back(make_key(i));
    return add(rows);
  }

  void check_keys_and_clear() {
    const std::vector<VectorPtr> keys = table_.keys(0, table_.size());
    for (const auto& [key, id] : ids_) {
      for (size_t i = 0; i < key.size(); ++i) ASSERT_EQ(keys[i]->value_at(id).compare(key[i]), 0) << key[i].to_string();
    }
    table_.clear();
    ids_.clear();
  }

 private:
  Kind check(const std::vector<VectorPtr>& columns, const std::vector<Key>& rows) {
    const RowGroups groups = table_.find_or_add(columns, rows.size());
    size_t num_wrong = 0;
    std::vector<uint32_t> counts(table_.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      num_wrong += ids_.emplace(rows[row], groups.ids[row]).first->second != groups.ids[row];
      ++counts.at(groups.ids[row]);
    }
    groups.for_each_run([&](uint32_t group, size_t begin, size_t end) {
      num_wrong += end - begin - std::count(&groups.ids[begin], &groups.ids[end - 1] + 1, group);
    });
    EXPECT_EQ(num_wrong, 0);
    EXPECT_EQ(table_.size(), ids_.size());
    EXPECT_TRUE(groups.run_ends.empty() || groups.run_ends.back() == rows.size());
    EXPECT_TRUE(groups.counts.empty() ||
                std::equal(counts.begin(), counts.end(), groups.counts.begin(), groups.counts.end()));
    return table_.kind();
  }

  MemoryPoolPtr pool_ = MemoryPool::make_root();
  std::vector<Type> types_;
  GroupTable table_;
  std::map<Key, uint32_t, KeyLess> ids_;
};

Key one(int64_t value) { return {Value::bigint(value)}; }

// So many keys that some of their 32-bit tags collide.
TEST(GroupTable, KeepsItsIdsWhenWideKeysArePackedAnew) {
  constexpr size_t kSize = 300'000;
  const MemoryPoolPtr pool = MemoryPool::make_root();
  const MutableVectorPtr keys = Vector::flat(TypeId::kBigInt, kSize, *pool);
  std::generate_n(keys->mutable_values<int64_t>(), kSize, [random = Random(1)]() mutable { return random() >> 20; });
  GroupTable table({TypeId::kBigInt}, *pool);
  const auto ids_of = [&](const VectorPtr& column) {
    const Rows ids = table.find_or_add({&column, 1}, column->size()).ids;
    return std::vector<uint32_t>(ids.begin(), ids.end());
  };
  const std::vector<uint32_t> before = ids_of(keys);
  ids_of(make_vector(TypeId::kBigInt, {{Value::bigint(INT64_MIN)}}, *pool));
  EXPECT_TRUE(ids_of(keys) == before);
}

TEST(GroupTable, OneIntegerPassesThroughEveryKind) {
  CheckedTable table({TypeId::kBigInt});
  EXPECT_EQ(table.add_range(0, 300, [](int64_t i) { return one(i / 3); }), Kind::kRising);
  EXPECT_EQ(table.add_range(299, 600, [](int64_t i) { return one(i / 3); }), Kind::kRising);
  EXPECT_EQ(table.add({one(5), one(-40), {Value::null(TypeId::kBigInt)}}), Kind::kDirect);
  EXPECT_EQ(table.add({one(100'000), one(5)}), Kind::kOneWord);
  table.add_range(0, 9000, one);
  EXPECT_EQ(table.add({one(5)}), Kind::kDirect) << "the range has filled up";
  EXPECT_EQ(table.add({one(INT64_MAX), one(INT64_MIN + 1), one(5)}), Kind::kOneWord);
  EXPECT_EQ(table.add({one(INT64_MIN), one(INT64_MAX)}), Kind::kHashed) << "no code is left for NULL";
  table.check_keys_and_clear();
}

TEST(GroupTable, SeveralKeysWidenToTwoWordsAndBeyond) {
  CheckedTable table({TypeId::kBigInt, TypeId::kBigInt, TypeId::kBigInt});
  const auto scaled = [](int bits) {
    return [bits](int64_t i) {
      return Key{Value::bigint(i % 3 << bits), Value::bigint(i % 5 << bits), Value::bigint(i % 7 << bits)};
    };
  };
  EXPECT_EQ(table.add_range(0, 200, scaled(0)), Kind::kDirect);
  EXPECT_EQ(table.add_range(0, 200, scaled(14)), Kind::kOneWord);
  EXPECT_EQ(table.add_range(0, 200, scaled(25)), Kind::kTwoWords);
  EXPECT_EQ(table.add_range(0, 200, scaled(50)), Kind::kHashed);
  table.add_range(0, 200, scaled(14));
  table.check_keys_and_clear();
}

TEST(GroupTable, TextIsPackedThenNumberedThenHashed) {
  CheckedTable table({TypeId::kVarchar});
  const auto text = [](std::string prefix) {
    return [prefix](int64_t i) { return Key{Value::varchar(prefix + std::to_string(i))}; };
  };
  EXPECT_EQ(table.add_range(0, 10, text("")), Kind::kDirect);
  EXPECT_EQ(table.add({{Value::varchar("")}, {Value::varchar(std::string(1, '\0'))}, {Value::varchar("seven..")}}),
            Kind::kOneWord);
  table.add_range(0, 5000, text("longer than any inline text "));
  EXPECT_EQ(table.add_range(0, 20, text("")), Kind::kHashed);
  table.check_keys_and_clear();
}

TEST(GroupKernels, MatchPlainLoops) {
  test::for_each_simd_target([] {
    Random random(1);
    for (size_t size = 1; size < 1500; size += 1 + size / 4) {
      std::vector<int64_t> keys(size, -5);
      std::vector<uint32_t> expected_ids(size);
      std::vector<uint32_t> expected_ends;
      for (uint32_t row = 1; row < size; ++row) {
        keys[row] = keys[row - 1] + (random() % 3 == 0 ? int64_t{1} << random() % 40 : 0);
        if (keys[row] != keys[row - 1]) expected_ends.push_back(row - 1);
        expected_ids[row] = expected_ends.size();
      }
      expected_ends.push_back(size - 1);
      std::vector<uint32_t> ids(size);
      std::vector<uint32_t> ends(size);
      ends.resize(group_kernels::number_runs(keys.data(), size, 0, ids.data(), ends.data()));
      EXPECT_EQ(ids, expected_ids);
      EXPECT_EQ(ends, expected_ends);
      ends.resize(size);
      keys[random() % size] = size % 2 == 0 ? INT64_MAX : INT64_MIN;
      EXPECT_EQ(group_kernels::number_runs(keys.data(), size, 0, ids.data(), ends.data()) > 0,
                std::is_sorted(keys.begin(), keys.end()));

      std::vector<uint32_t> counts(1 + random() % group_kernels::kMaxCountedGroups);
      std::vector<uint32_t> expected_counts(counts.size());
      for (uint32_t& id : ids) ++expected_counts[id = random() % counts.size()];
      group_kernels::count_ids(ids.data(), size, counts.size(), counts.data());
      EXPECT_EQ(counts, expected_counts);
    }
  });
}

TEST(TagTable, KeysWithTheSameTagStayApart) {
  test::for_each_simd_target([] {
    const MemoryPoolPtr pool = MemoryPool::make_root();
    TagTable table(*pool);
    GroupLookup lookup(*pool);
    table.reset(0);
    Random random(1);
    std::vector<uint32_t> stored;
    for (int batch = 0; batch < 20; ++batch) {
      std::vector<uint32_t> keys(50);
      std::vector<uint32_t> tags;
      for (uint32_t& key : keys)
        tags.push_back((key = random() % 300) % 13 * 0x15555555);  // From 0 to the last bucket.
      table.find_or_add(tags, lookup, [&](Rows new_rows, Rows matched_rows, uint8_t* differs) {
        for (const uint32_t row : new_rows) stored.push_back(keys[row]);
        for (const uint32_t row : matched_rows) differs[row] = stored[lookup.ids[row]] != keys[row];
      });
      for (size_t row = 0; row < keys.size(); ++row) ASSERT_EQ(stored[lookup.ids[row]], keys[row]);
      ASSERT_EQ(std::set(stored.begin(), stored.end()).size(), stored.size());
    }
  });
}

TEST(ValueSlots, TellsStringsApartByAnyByte) {
  const MemoryPoolPtr pool = MemoryPool::make_root();
  for (size_t size = 1; size < 40; ++size) {
    std::vector<Value> texts(size + 1, Value::varchar(std::string(size, 'a')));
    for (size_t at = 0; at < size; ++at) texts[at + 1] = Value::varchar(std::string(size, 'a').replace(at, 1, "b"));
    const VectorPtr vector = make_vector(TypeId::kVarchar, texts, *pool);
    const PoolArray<uint32_t> rows = all_rows(texts.size(), *pool);
    ValueSlots slots(TypeId::kVarchar, *pool);
    slots.append(vector, Rows(rows).first(1));
    std::vector<uint8_t> differs(texts.size());
    slots.mark_differences(DecodedVector(vector, *pool), rows, std::vector<uint32_t>(texts.size()).data(),
                           differs.data());
    EXPECT_EQ(differs[0], 0);
    EXPECT_EQ(std::count(differs.begin(), differs.end(), 1), size);
  }
}

TEST(ValueSlots, FreesOverwrittenValues) {
  const Value text = Value::varchar(std::string(1000, 'a'));
  for (const Value& value : {text, Value::nested(Type::list(TypeId::kVarchar), {text})}) {
    const MemoryPoolPtr pool = MemoryPool::make_root();
    const VectorPtr vector = make_vector(value.type(), {&value, 1}, *pool);
    ValueSlots slots(value.type(), *pool);
    slots.resize(2);
    const uint32_t first[] = {0};
    for (int i = 0; i < 5000; ++i) slots.assign(first, vector, first);
    EXPECT_LT(pool->used_bytes(), 2'000'000);
    EXPECT_EQ(slots.read(0, 2)->value_at(0), value);
    EXPECT_TRUE(slots.read(0, 2)->is_null(1));
  }
}

TEST(HashedIndex, TellsApartKeysWhoseHashesAgree) {
  const MemoryPoolPtr pool = MemoryPool::make_root();
  constexpr size_t kCount = 300'000;  // About ten pairs of these share 32 bits of hash.
  const MutableVectorPtr numbers = Vector::flat(TypeId::kBigInt, kCount, *pool);
  std::generate_n(numbers->mutable_values<uint64_t>(), kCount, Random(1));
  const VectorPtr keys = numbers;
  ValueSlots stored(TypeId::kBigInt, *pool);
  HashedIndex index(*pool);
  GroupLookup lookup(*pool);
  index.reset(0);
  for (const size_t num_new : {kCount, size_t{0}}) {
    index.find_or_add({&keys, 1}, {&stored, 1}, lookup);
    EXPECT_EQ(lookup.new_rows.size(), num_new);
    EXPECT_TRUE(std::equal(lookup.ids.begin(), lookup.ids.end(), keys->values<int64_t>(),
                           [&](uint32_t id, int64_t key) { return stored.values<int64_t>()[id] == key; }));
  }
}

/// One of about 2^bits values, which are `stride` apart where that means something.
Value random_value(const Type& type, int bits, int stride, bool has_nulls, Random& random) {
  if (has_nulls && random() % 8 == 0) return Value::null(type);
  const auto number = static_cast<int64_t>(random() >> (63 - bits) >> 1) - (int64_t{1} << bits) / 2;
  if (type.is_floating()) {
    const double specials[] = {0.0, -0.0, NAN, -NAN, INFINITY};
    return Value::from_double(type, random() % 4 == 0 ? specials[random() % 5] : static_cast<double>(number));
  }
  if (type == TypeId::kVarchar) return Value::varchar(std::string(stride / 4, 'x') + std::to_string(number));
  if (type == TypeId::kInterval)
    return Value::from_interval(random() % 2 == 0 ? Interval{1, 0, number} : Interval{0, 30, number});
  if (type.is_nested()) {
    std::vector<Value> children;
    const bool is_list = type == TypeId::kList;
    for (size_t i = 0, size = is_list ? random() % 3 : type.fields().size(); i < size; ++i) {
      children.push_back(random_value(type.fields()[is_list ? 0 : i].type, bits / 2, stride, has_nulls, random));
    }
    return Value::nested(type, std::move(children));
  }
  return visit_integer_storage(type.storage(), [&]<typename T>() {
    return Value::from_stored(type, static_cast<T>(static_cast<uint128_t>(number) << stride));
  });
}

TEST(GroupTable, AgreesWithAMapOnDriftingKeysOfAnyType) {
  const std::vector<Type> all_types = {TypeId::kTinyInt,
                                       TypeId::kInteger,
                                       TypeId::kBigInt,
                                       TypeId::kBigInt,
                                       TypeId::kUBigInt,
                                       TypeId::kHugeInt,
                                       TypeId::kUuid,
                                       TypeId::kFloat,
                                       TypeId::kDouble,
                                       TypeId::kVarchar,
                                       TypeId::kVarchar,
                                       TypeId::kInterval,
                                       Type::list(TypeId::kDouble),
                                       Type::structure({{"a", TypeId::kInteger}, {"b", TypeId::kVarchar}})};
  std::set<Kind> kinds;
  for (int seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<Type> types(1 + random() % 3);
    for (Type& type : types) type = all_types[random() % all_types.size()];
    CheckedTable table(types);
    for (int batch = 0; batch < 8; ++batch) {
      const int bits = static_cast<int>(random() % (2 + batch));
      const int stride = random() % 3 == 0 ? static_cast<int>(random() % 70) : 0;
      const bool has_nulls = random() % 3 == 0;
      std::vector<Key> rows(1 + random() % (random() % 2 == 0 ? 3 : 80));
      for (Key& row : rows) {
        for (const Type& type : types) row.push_back(random_value(type, bits, stride, has_nulls, random));
      }
      if (random() % 3 == 0) std::sort(rows.begin(), rows.end(), KeyLess());
      kinds.insert(table.add(rows, random() % 3 == 0));
      if (batch == 7 || random() % 8 == 0) table.check_keys_and_clear();
    }
  }
  EXPECT_EQ(kinds.size(), 5);
}

TEST(GroupChunk, NoOtherRangeTouchesAnExclusivePart) {
  Random random(1);
  size_t num_parts = 0;
  for (int round = 0; round < 500; ++round) {
    std::vector<Bounds> ranges(1 + random() % 5);
    for (Bounds& range : ranges) {
      range.min = static_cast<int64_t>(random() % 30);
      range.max = range.min + static_cast<int64_t>(random() % 10);
    }
    const std::vector<std::optional<Bounds>> parts = exclusive_parts(ranges);
    for (size_t i = 0; i < ranges.size(); ++i) {
      if (!parts[i]) continue;
      ++num_parts;
      for (size_t j = 0; j < ranges.size(); ++j)
        EXPECT_EQ(ranges[j].min <= parts[i]->max && parts[i]->min <= ranges[j].max, i == j);
    }
  }
  EXPECT_GT(num_parts, 500);
}

}  // namespace
}  // namespace quern
