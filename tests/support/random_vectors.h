// Seeded values of any type, rich in ties and edges, and vectors of them in any encoding.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "quern/vector/value.h"
#include "quern/vector/vector_ops.h"

namespace quern::test {

class RandomVectors {
 public:
  RandomVectors(uint64_t seed, MemoryPool& pool) : random_(seed), pool_(pool) {}

  size_t below(size_t limit) { return random_() % limit; }

  Type type(int depth = 2) {
    constexpr std::array kScalars = {TypeId::kTinyInt,   TypeId::kInteger, TypeId::kBigInt, TypeId::kHugeInt,
                                     TypeId::kUSmallInt, TypeId::kUBigInt, TypeId::kFloat,  TypeId::kDouble,
                                     TypeId::kInterval,  TypeId::kBlob,    TypeId::kBlob};
    if (depth > 0 && below(8) == 0) return Type::list(type(depth - 1));
    if (depth > 0 && below(8) == 0) return Type::structure({{"a", type(depth - 1)}, {"b", type(depth - 1)}});
    return kScalars[below(kScalars.size())];
  }

  /// Each call picks how many are NULL and how widely they spread.
  std::vector<Value> values(const Type& type, size_t count) {
    null_percent_ = std::array{0, 0, 20, 90}[below(4)];
    spread_bits_ = std::array{0, 2, 10, 40, 64}[below(5)];
    std::vector<Value> result(count);
    for (Value& each : result) each = value(type);
    return result;
  }

  VectorPtr encode(const Type& type, std::vector<Value> values) {
    const size_t size = values.size();
    if (std::all_of(values.begin(), values.end(), [&](const Value& each) { return each == values[0]; }))
      return Vector::constant(values[0], size, pool_);
    if (below(3) == 0) {
      std::reverse(values.begin(), values.end());
      const Buffer indices = Buffer::of<uint32_t>(size, pool_);
      std::iota(std::reverse_iterator(indices.as<uint32_t>() + size), std::reverse_iterator(indices.as<uint32_t>()), 0);
      return Vector::dictionary(make_vector(type, values, pool_), indices, size);
    }
    VectorPtr flat = make_vector(type, values, pool_);
    if (type != TypeId::kHugeInt || !flat->bounds()) return flat;
    for (Value& each : values) each = each.is_null() ? each : Value::bigint(each.as<int64_t>());
    return Vector::narrow(type, make_vector(TypeId::kBigInt, values, pool_));
  }

 private:
  int64_t number() { return spread_bits_ == 0 ? 1 : static_cast<int64_t>(random_()) >> (64 - spread_bits_); }

  Value value(const Type& type) {
    if (below(100) < null_percent_) return Value::null(type);
    if (type.is_nested()) {
      std::vector<Value> children(type == TypeId::kStruct ? 2 : below(3));
      for (size_t i = 0; i < children.size(); ++i) children[i] = value(type.fields()[i % type.fields().size()].type);
      return Value::nested(type, std::move(children));
    }
    if (type.is_floating()) {
      const std::array<double, 6> edges = {0.0, -0.0, NAN, -NAN, INFINITY, -INFINITY};
      return Value::from_double(type, below(4) == 0 ? edges[below(edges.size())] : static_cast<double>(number()) / 8);
    }
    if (type == TypeId::kInterval)
      return Value::from_interval({static_cast<int32_t>(below(2)), static_cast<int32_t>(below(2) * 30), number()});
    if (type == TypeId::kBlob) {
      std::string bytes(below(spread_bits_ / 2 + 2), 'a');
      for (char& c : bytes) c = below(8) == 0 ? std::array{'\0', '\1', '\xff'}[below(3)] : c;
      return Value::from_bytes(type, bytes);
    }
    const int128_t wide = int128_t{number()} * (spread_bits_ == 64 ? number() : 1);
    return visit_integer_storage(type.storage(),
                                 [&]<typename T>() { return Value::from_stored(type, static_cast<T>(wide)); });
  }

  std::mt19937_64 random_;
  MemoryPool& pool_;
  size_t null_percent_ = 0;
  int spread_bits_ = 0;
};

}  // namespace quern::test
