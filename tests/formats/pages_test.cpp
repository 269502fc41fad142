#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

#include "quern/base/hash.h"
#include "quern/formats/pages/page_formats.h"
#include "quern/io/compress.h"
#include "quern/vector/time_with_offset.h"
#include "support/random_vectors.h"
#include "support/sample_values.h"

namespace quern {
namespace {

using Column = std::vector<Value>;

class Pages : public ::testing::Test {
 protected:
  Type random_type(int depth) {
    std::vector<Type> leaves = test::SampleValues::plain_types();
    const Type key = samples.pick(leaves);
    leaves.emplace_back(TypeId::kNull);
    switch (depth > 0 ? samples.below(6) : 0) {
      case 1:
        return Type::list(random_type(depth - 1));
      case 2:
        return Type::map(key, random_type(depth - 1));
      case 3:
        return Type::structure({{"", random_type(depth - 1)}, {"", random_type(depth - 1)}});
      default:
        return samples.pick(leaves);
    }
  }

  /// Adds the values to `columns` too.
  Batch random_batch(const std::vector<Type>& types, size_t size, bool extremes, std::vector<Column>& columns) {
    Batch batch{size};
    for (size_t i = 0; i < types.size(); ++i) {
      const size_t null_rate = samples.pick<size_t>({1, 2, 5, 1000, 1000});
      Column values;
      while (values.size() < size)
        values.push_back(samples.one_in(null_rate) ? Value::null(types[i]) : samples.value(types[i], extremes));
      batch.columns.push_back(size == 0 ? make_vector(types[i], {}, *pool) : vectors.encode(types[i], values));
      columns[i].insert(columns[i].end(), values.begin(), values.end());
    }
    return batch;
  }

  static Column values_of(const VectorPtr& vector) {
    Column values;
    for (size_t row = 0; row < vector->size(); ++row) values.push_back(vector->value_at(row));
    return values;
  }

  Buffer page_of(const std::string& bytes) const {
    const Buffer page = Buffer::zeroed(bytes.size(), *pool);
    bytes.copy(page.as<char>(), bytes.size());
    return page;
  }

  std::string write(std::string_view format, const Column& values) const {
    const Batch batch{values.size(), {make_vector(values[0].type(), values, *pool)}};
    const Buffer page = find_page_format(format)->make_serializer({values[0].type()})->serialize({&batch, 1}, *pool);
    return {page.as<char>(), page.size()};
  }

  Column read(std::string_view format, const Type& type, const std::string& bytes) const {
    return values_of(find_page_format(format)->make_serializer({type})->deserialize(page_of(bytes), *pool).columns[0]);
  }

  void expect_refusal(std::string_view format, const Type& type, const std::string& bytes,
                      std::string_view text) const {
    try {
      read(format, type, bytes);
      ADD_FAILURE() << format << " read what should fail with: " << text;
    } catch (const Error& error) {
      EXPECT_NE(error.message().find(text), std::string::npos) << error.message();
    }
  }

  MemoryPoolPtr pool = MemoryPool::make_root(256 << 20);
  test::SampleValues samples{1};
  test::RandomVectors vectors{2, *pool};
};

TEST_F(Pages, MalformedJsonIsRefused) {
  const Value bad = Value::from_bytes(TypeId::kJson, R"({"a":1,,"b":tru})");
  for (const Value& value : {bad, Value::nested(Type::list(TypeId::kJson), {bad})}) {
    for (const char* format : {"quern", "presto", "unsafe_row", "arrow"})
      expect_refusal(format, value.type(), write(format, {value}), "Malformed JSON");
  }
}

TEST_F(Pages, EveryTypeAndEncodingComesBack) {
  for (int round = 0; round < 600; ++round) {
    const std::string_view format = kPageFormatNames[round % kPageFormatNames.size()];
    std::vector<Type> types(samples.below(5));
    for (Type& type : types) type = random_type(3);
    std::vector<Column> columns(types.size());
    std::vector<Batch> batches(samples.below(4));
    size_t size = 0;
    for (Batch& batch : batches) {
      batch = random_batch(types, samples.pick<size_t>({0, 1, 7, 64, 70}), format != "arrow", columns);
      size += batch.size;
    }
    const PageSerializerPtr serializer = find_page_format(format)->make_serializer(types);
    const Batch read = serializer->deserialize(serializer->serialize(batches, *pool), *pool);
    ASSERT_EQ(read.size, size) << format;
    for (size_t i = 0; i < types.size(); ++i) {
      ASSERT_EQ(read.columns[i]->type(), types[i]) << format;
      ASSERT_TRUE(values_of(read.columns[i]) == columns[i]) << format << ' ' << types[i].to_string();
    }
  }
}

TEST_F(Pages, TypesOfQuernAloneComeBack) {
  const Type mood = Type::enumeration({"sad", "glad"});
  for (const std::string_view format : kPageFormatNames) {
    for (const Value& value : {Value::nested(Type::list(mood), {Value::from_integer(mood, 1), Value::null(mood)}),
                               Value::from_integer(TypeId::kTimeTz, TimeWithOffset{5, -3600}.pack()),
                               Value::from_integer(TypeId::kUHugeInt, -2)}) {
      EXPECT_TRUE(read(format, value.type(), write(format, {value})) == Column{value}) << format;
    }
  }
}

TEST_F(Pages, ALargeConstantComesBack) {
  const Batch batch{size_t{3} << 20, {Vector::constant(Value::bigint(7), size_t{3} << 20, *pool)}};
  const PageSerializerPtr serializer = find_page_format("quern")->make_serializer({TypeId::kBigInt});
  const Batch read = serializer->deserialize(serializer->serialize({&batch, 1}, *pool), *pool);
  EXPECT_EQ(read.columns[0]->value_at(batch.size - 1), Value::bigint(7));
}

TEST_F(Pages, ValuesThatTheTypeForbidsAreRefused) {
  for (const std::string_view format : kPageFormatNames) {
    expect_refusal(format, Type::enumeration({"a"}), write(format, {Value::from_integer(TypeId::kUInteger, 1)}),
                   "1 is not a value of the type ENUM");
    if (format == "arrow") continue;  // Its pages know their types.
    expect_refusal(format, TypeId::kVarchar, write(format, {Value::from_bytes(TypeId::kBlob, "\xff")}), "UTF-8");
    expect_refusal(format, TypeId::kBoolean, write(format, {Value::from_integer(TypeId::kUTinyInt, 2)}), "2 is not");
  }
  expect_refusal("arrow", TypeId::kVarchar, write("arrow", {Value::bigint(1)}), "column 1 is BIGINT, not VARCHAR");
}

TEST_F(Pages, DamageGivesAnErrorOrSafeRows) {
  for (const std::string_view format : kPageFormatNames) {
    size_t num_refused = 0;
    for (int round = 0; round < 60; ++round) {
      const std::vector<Type> types = {random_type(3), random_type(1)};
      std::vector<Column> columns(types.size());
      const Batch batch = random_batch(types, 9, false, columns);
      const PageSerializerPtr serializer = find_page_format(format)->make_serializer(types);
      const Buffer whole = serializer->serialize({&batch, 1}, *pool);
      for (int attempt = 0; attempt < 150; ++attempt) {
        std::string bytes(whole.as<char>(), samples.one_in(10) ? 1 + samples.below(whole.size()) : whole.size());
        for (size_t count = 1 + samples.below(2); count > 0; --count)
          bytes[samples.below(bytes.size())] = samples.pick<char>({0, 1, 2, 8, 0x40, 0x7f, '\x80', '\xff'});
        if (format == "quern" && bytes.size() >= 16)  // Past the checksum.
          store_unaligned(bytes.data() + 8, hash_bytes(bytes.data() + 16, bytes.size() - 16));
        try {
          for (const VectorPtr& column : serializer->deserialize(page_of(bytes), *pool).columns) {
            for (size_t row = 0; row < std::min<size_t>(column->size(), 20); ++row) column->value_at(row);
          }
        } catch (const Error& error) {
          ASSERT_TRUE(error.code() == ErrorCode::kInvalidInput || error.code() == ErrorCode::kNotSupported)
              << format << ": " << error.what();
          ++num_refused;
        }
      }
    }
    EXPECT_GT(num_refused, 1000) << format;
  }
}

TEST_F(Pages, QuernNoticesEveryChangedByte) {
  const std::string whole = write("quern", {Value::from_double(TypeId::kDouble, 1.5)});
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string bytes = whole;
    bytes[i] ^= 1;
    expect_refusal("quern", TypeId::kDouble, bytes, "cannot read a page as quern");
  }
}

// The layouts below are put together from Presto's "SerializedPage Wire Format".
template <typename T = int32_t>
std::string numbers(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}
std::string bytes(std::initializer_list<uint8_t> values) { return numbers<uint8_t>(values); }
std::string named(const std::string& encoding) { return numbers({static_cast<int32_t>(encoding.size())}) + encoding; }
std::string ints(std::initializer_list<int32_t> values) {
  return named("INT_ARRAY") + numbers({static_cast<int32_t>(values.size())}) + bytes({0}) + numbers(values);
}
std::string presto_page(int32_t rows, const std::string& column, uint8_t flags = 0, uint64_t checksum = 0) {
  const auto size = static_cast<int32_t>(4 + column.size());
  return numbers({rows}) + bytes({flags}) + numbers({size, size}) + numbers<uint64_t>({checksum}) + numbers({1}) +
         column;
}

/// Ten rows, of which 1, 4, 6, 7 and 9 are NULL.
Column with_nulls(const Column& five) {
  const Value null = Value::null(five[0].type());
  return {five[0], null, five[1], five[2], null, five[3], null, null, five[4], null};
}

class PrestoPages : public Pages {
 protected:
  void expect_layout(const Column& values, const std::string& column) const {
    const std::string page = presto_page(static_cast<int32_t>(values.size()), column);
    EXPECT_EQ(write("presto", values), page);
    EXPECT_TRUE(read("presto", values[0].type(), page) == values);
  }

  const std::string nulls = bytes({1, 0b01001011, 0b01000000});
  const Column five = {Value::integer(1), Value::integer(2), Value::integer(3), Value::integer(4), Value::integer(-5)};
};

TEST_F(PrestoPages, FixedWidths) {
  expect_layout(with_nulls(five), named("INT_ARRAY") + numbers({10}) + nulls + numbers({1, 2, 3, 4, -5}));
  const std::string one = numbers({1}) + bytes({0});
  expect_layout({Value::boolean(true)}, named("BYTE_ARRAY") + one + bytes({1}));
  expect_layout({Value()}, named("BYTE_ARRAY") + numbers({1}) + bytes({1, 0x80}));
  expect_layout({Value::from_integer(TypeId::kSmallInt, -2)}, named("SHORT_ARRAY") + one + bytes({0xfe, 0xff}));
  expect_layout({Value::from_double(TypeId::kDouble, 1.5)}, named("LONG_ARRAY") + one + numbers<double>({1.5}));
  expect_layout({Value::from_integer(Type::decimal(30, 2), -7)},
                named("INT128_ARRAY") + one + numbers<uint64_t>({7, uint64_t{1} << 63}));
}

TEST_F(PrestoPages, Text) {
  expect_layout(with_nulls({Value::varchar("rye"), Value::varchar(""), Value::varchar("emmer and einkorn"),
                            Value::varchar("é"), Value::varchar("oat")}),
                named("VARIABLE_WIDTH") + numbers({10, 3, 3, 3, 20, 20, 22, 22, 22, 25, 25}) + nulls + numbers({25}) +
                    "ryeemmer and einkornéoat");
}

TEST_F(PrestoPages, BytesBehindANullAreDropped) {
  const std::string column = named("VARIABLE_WIDTH") + numbers({2, 2, 3}) + bytes({1, 0b01000000}) + numbers({3});
  const Buffer page = page_of(presto_page(2, column + "é\xf0"));
  const Batch batch = find_page_format("presto")->make_serializer({TypeId::kVarchar})->deserialize(page, *pool);
  EXPECT_EQ(batch.columns[0]->values<StringRef>()[0].view(), "é");
  EXPECT_TRUE(batch.columns[0]->is_null(1) && batch.columns[0]->values<StringRef>()[1].empty());
}

TEST_F(PrestoPages, Nested) {
  const Type list = Type::list(TypeId::kInteger);
  expect_layout({Value::nested(list, {five[0], five[1]}), Value::null(list), Value::nested(list, {five[2]})},
                named("ARRAY") + ints({1, 2, 3}) + numbers({3, 0, 2, 2, 3}) + bytes({1, 0x40}));

  const Type map = Type::map(TypeId::kInteger, TypeId::kInteger);
  const Column maps = {Value::nested(map, {Value::nested(map.element(), {five[0], five[1]})})};
  const std::string entries = named("MAP") + ints({1}) + ints({2});
  expect_layout(maps, entries + numbers({-1, 1, 0, 1}) + bytes({0}));
  EXPECT_TRUE(read("presto", map, presto_page(1, entries + numbers({2, 0, -1, 1, 0, 1}) + bytes({0}))) == maps);

  Column rows;
  for (const Value& field : five) rows.push_back(Value::nested(Type::structure({{"a", TypeId::kInteger}}), {field}));
  expect_layout(with_nulls(rows), named("ROW") + numbers({1}) + ints({1, 2, 3, 4, -5}) +
                                      numbers({10, 0, 1, 1, 2, 3, 3, 4, 4, 4, 5, 5}) + nulls);
}

TEST_F(PrestoPages, DictionariesAndRuns) {
  const auto dictionary = [](const std::string& entries, int32_t last) {
    return presto_page(3, named("DICTIONARY") + numbers({3}) + entries + numbers({1, 0, last}) + std::string(24, 'i'));
  };
  const std::string run = named("RLE") + numbers({3}) + ints({2});
  EXPECT_TRUE(read("presto", TypeId::kInteger, dictionary(ints({1, 2}), 1)) == (Column{five[1], five[0], five[1]}));
  EXPECT_TRUE(read("presto", TypeId::kInteger, presto_page(3, run)) == Column(3, five[1]));
  EXPECT_TRUE(read("presto", TypeId::kInteger, dictionary(run, 2)) == Column(3, five[1]));
  expect_refusal("presto", TypeId::kInteger, dictionary(run, 3), "in column 1, an index is outside its dictionary");
  std::string deep = ints({2});
  for (int i = 0; i < 100; ++i) deep.insert(0, named("RLE") + numbers({1}));
  expect_refusal("presto", TypeId::kInteger, presto_page(1, deep), "inside each other");
}

TEST_F(PrestoPages, ChecksumAndCompression) {
  const std::string column = named("VARIABLE_WIDTH") + numbers({2, 3, 7}) + bytes({0}) + numbers({7}) + "catbird";
  const Column values = {Value::varchar("cat"), Value::varchar("bird")};
  EXPECT_TRUE(read("presto", TypeId::kVarchar, presto_page(2, column, 4, 0x70d52299)) == values);
  expect_refusal("presto", TypeId::kVarchar, presto_page(2, column, 4, 1), "checksum");
  expect_refusal("presto", TypeId::kVarchar, presto_page(2, column, 2), "encrypted");

  const std::string body = numbers({1}) + column;
  PoolArray<uint8_t> packed(*pool);
  compress(Codec::kLz4Block, {reinterpret_cast<const uint8_t*>(body.data()), body.size()}, packed);
  const std::string page = numbers({2}) + bytes({1}) +
                           numbers({static_cast<int32_t>(body.size()), static_cast<int32_t>(packed.size()), 0, 0}) +
                           std::string(packed.begin(), packed.end());
  EXPECT_TRUE(read("presto", TypeId::kVarchar, page) == values);
}

}  // namespace
}  // namespace quern
