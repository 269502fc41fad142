// Approximate aggregates, whose state for a group grows from a few bytes up to a fixed size.
#include <cmath>
#include <numbers>
#include <numeric>

#include "quern/expr/state/columns.h"
#include "quern/expr/state/selection.h"
#include "quern/functions/aggregate/fractions.h"
#include "quern/vector/compare.h"
#include "quern/vector/vector_builder.h"
#include "quern/vector/vector_ops.h"

namespace quern::aggregates {
namespace {

/// Keeps a block of items for each group. Its state is a BLOB of the items in use.
template <typename Item>
class Sketches : public Accumulator {
 public:
  void resize(size_t num_groups) final { blocks_.resize(num_groups, Block{}); }
  void clear() final {
    blocks_.clear();
    arena_ = Arena(pool_);
  }
  std::vector<Type> state_types() const final { return {TypeId::kBlob}; }
  bool allows_many_readers() const final { return true; }

  std::vector<VectorPtr> states(size_t begin, size_t count) final {
    MutableVectorPtr blobs = Vector::flat(TypeId::kBlob, count, pool_);
    Arena bytes(pool_);
    for (size_t i = 0; i < count; ++i) {
      const std::span<const Item> items = used_items(blocks_[begin + i]);
      blobs->mutable_values<StringRef>()[i] =
          copy_string({reinterpret_cast<const char*>(items.data()), items.size_bytes()}, bytes);
    }
    blobs->keep_alive(bytes.chunks());
    return {std::move(blobs)};
  }

  void merge(const RowGroups& groups, Columns states) final {
    const VectorPtr blobs = flatten(states[0], pool_);
    PoolArray<Item> items(pool_);
    for (size_t row = 0; row < groups.size(); ++row) {
      const StringRef& blob = blobs->values<StringRef>()[row];
      if (blob.empty()) continue;
      if (reinterpret_cast<uintptr_t>(blob.data()) % alignof(Item) == 0) {
        merge_items(blocks_[groups.ids[row]], {reinterpret_cast<const Item*>(blob.data()), blob.size() / sizeof(Item)});
        continue;
      }
      items.resize(blob.size() / sizeof(Item));
      std::memcpy(items.data(), blob.data(), blob.size());
      merge_items(blocks_[groups.ids[row]], items);
    }
  }

 protected:
  struct Block {
    Item* items = nullptr;
    uint32_t capacity = 0;
    uint32_t size = 0;
  };

  explicit Sketches(MemoryPool& pool) : pool_(pool), arena_(pool), blocks_(pool) {}

  virtual std::span<const Item> used_items(const Block& block) const = 0;
  virtual void merge_items(Block& block, std::span<const Item> items) = 0;

  /// Of zeroed items. Sizes double, so the blocks left behind take no more than those in use.
  Block make_block(uint32_t capacity) {
    auto* items = reinterpret_cast<Item*>(arena_.allocate(capacity * sizeof(Item), alignof(Item)));
    std::fill_n(items, capacity, Item{});
    return {items, capacity};
  }
  Block copy_block(std::span<const Item> from) {
    auto* items = reinterpret_cast<Item*>(arena_.allocate(from.size_bytes(), alignof(Item)));
    std::ranges::copy(from, items);
    return {items, static_cast<uint32_t>(from.size())};
  }
  Block& block_of(size_t group) { return blocks_[group]; }
  MemoryPool& pool() const { return pool_; }

 private:
  MemoryPool& pool_;
  Arena arena_;
  PoolArray<Block> blocks_;
};

/// An open-addressed set of hashes, which is exact, until it is as large as the registers of a HyperLogLog.
class DistinctCount final : public Sketches<uint64_t> {
 public:
  explicit DistinctCount(MemoryPool& pool) : Sketches(pool) {}

  void update(const RowGroups& groups, Columns args) override {
    without_nulls(args[0], groups, args, pool(), [this](const RowGroups& kept, Columns values) {
      PoolArray<uint64_t> hashes(pool(), kept.size());
      hash_rows(values[0], hashes.data(), pool());
      for (size_t row = 0; row < kept.size(); ++row) {
        add(block_of(kept.ids[row]), (hashes[row] ^ kNullHash) | 1);  // Zero marks a free place, and is the hash of 0.
      }
    });
  }

  VectorPtr results(size_t begin, size_t count) override {
    MutableVectorPtr result = Vector::flat(TypeId::kBigInt, count, pool());
    for (size_t i = 0; i < count; ++i) {
      const Block& block = block_of(begin + i);
      result->mutable_values<int64_t>()[i] =
          block.capacity == kRegisterWords ? std::llround(estimate(block)) : block.size;
    }
    return result;
  }

 private:
  static constexpr int kIndexBits = 12;
  static constexpr size_t kRegisters = size_t{1} << kIndexBits;
  static constexpr size_t kRegisterWords = kRegisters / sizeof(uint64_t);

  static std::span<uint8_t> registers(const Block& block) {
    return {reinterpret_cast<uint8_t*>(block.items), kRegisters};
  }

  static void raise_register(const Block& block, uint64_t hash) {
    uint8_t& known = registers(block)[hash >> (64 - kIndexBits)];
    known = std::max(known, static_cast<uint8_t>(std::countl_zero(hash << kIndexBits) + 1));
  }

  void add(Block& block, uint64_t hash) {
    block.capacity == kRegisterWords ? raise_register(block, hash) : add_to_set(block, hash);
  }

  void add_to_set(Block& block, uint64_t hash) {
    if (4 * block.size >= 3 * block.capacity) {
      grow(block, std::max<uint32_t>(2 * block.capacity, 4));
      return add(block, hash);
    }
    size_t place = hash >> 1 & (block.capacity - 1);
    while (block.items[place] != 0 && block.items[place] != hash) place = (place + 1) & (block.capacity - 1);
    block.size += std::exchange(block.items[place], hash) == 0;
  }

  void grow(Block& block, uint32_t capacity) {
    const Block old = std::exchange(block, make_block(capacity));
    merge_items(block, used_items(old));
  }

  std::span<const uint64_t> used_items(const Block& block) const override { return {block.items, block.capacity}; }

  void merge_items(Block& block, std::span<const uint64_t> items) override {
    if (items.size() < kRegisterWords) {
      for (const uint64_t hash : items) {
        if (hash != 0) add(block, hash);
      }
      return;
    }
    if (block.capacity < kRegisterWords) {
      const Block set = std::exchange(block, copy_block(items.first(kRegisterWords)));
      return merge_items(block, used_items(set));
    }
    raise_registers(reinterpret_cast<const uint8_t*>(items.data()), registers(block).data());
  }

  static void raise_registers(const uint8_t* __restrict other, uint8_t* __restrict known) {
    for (size_t i = 0; i < kRegisters; ++i) known[i] = std::max(known[i], other[i]);
  }

  /// Ertl's estimator, whose term for the empty registers makes it hold for small counts too.
  static double estimate(const Block& block) {
    constexpr size_t kLanes = 64;
    const uint8_t* ranks = registers(block).data();
    float sums[kLanes] = {};
    uint8_t num_empty[kLanes] = {};
    for (size_t i = 0; i < kRegisters; i += kLanes) {
      for (size_t lane = 0; lane < kLanes; ++lane) {
        sums[lane] += std::bit_cast<float>((127U - ranks[i + lane]) << 23);  // 2 to the power of -rank.
        num_empty[lane] += ranks[i + lane] == 0 ? 1 : 0;
      }
    }
    double sum = std::accumulate(sums, sums + kLanes, 0.0) / kRegisters;
    double empty_share = static_cast<double>(std::accumulate(num_empty, num_empty + kLanes, 0)) / kRegisters;
    for (double factor = 1; empty_share > 0 && empty_share < 1; factor *= 2) {
      empty_share *= empty_share;
      sum += empty_share * factor;
    }
    return kRegisters / (2 * std::log(2.0) * sum);
  }
};

struct Centroid {
  double mean = 0;
  double weight = 0;

  bool operator<(const Centroid& other) const { return mean < other.mean; }
};

/// A t-digest: neighbouring values are merged, fewest near the ends, whenever a block of the greatest size is full.
class ApproximateQuantiles final : public Sketches<Centroid> {
 public:
  ApproximateQuantiles(Type type, Fractions fractions, MemoryPool& pool)
      : Sketches(pool), type_(std::move(type)), fractions_(std::move(fractions)) {}

  void update(const RowGroups& groups, Columns args) override {
    const VectorPtr flat = flatten(args[0], pool());
    visit_number([&]<typename T>() {
      for (size_t row = 0; row < groups.size(); ++row) {
        const auto value = static_cast<double>(flat->values<T>()[row]);
        if (!flat->is_null(row) && std::isfinite(value)) add(block_of(groups.ids[row]), {value, 1});
      }
    });
  }

  VectorPtr results(size_t begin, size_t count) override {
    PoolArray<double> quantiles(pool());
    PoolArray<uint8_t> has_values(pool());
    PoolArray<Centroid> centroids(pool());
    for (size_t group = begin; group < begin + count; ++group) {
      centroids.clear();
      centroids.append(used_items(block_of(group)));
      sort_items(centroids.begin(), centroids.end());
      has_values.push_back(!centroids.empty());
      for (const double fraction : fractions_.values)
        quantiles.push_back(centroids.empty() ? 0 : quantile(centroids, fraction < 0 ? 1 + fraction : fraction));
    }
    MutableVectorPtr values = Vector::flat(type_, quantiles.size(), pool());
    visit_number([&]<typename T>() {
      std::transform(quantiles.begin(), quantiles.end(), values->mutable_values<T>(),
                     [this](double value) { return nearest<T>(value); });
    });
    return fractions_.results(values, count, validity_from_bytes(has_values.data(), count, pool()), pool());
  }

 private:
  static constexpr uint32_t kMaxCentroids = 1024;
  static constexpr double kAngleOfCentroid = std::numbers::pi / 100;  // Which leaves at most 200 after merging.

  template <typename Visitor>
  void visit_number(Visitor&& visitor) const {
    type_.is_floating() ? visitor.template operator()<double>() : visit_integer_storage(type_.storage(), visitor);
  }

  template <typename T>
  T nearest(double value) const {
    if constexpr (std::is_floating_point_v<T>) {
      return value;
    } else {
      const T max = type_ == TypeId::kDecimal ? static_cast<T>(kPowersOfTen[type_.precision()] - 1)
                                              : std::numeric_limits<T>::max();
      const T min = type_ == TypeId::kDecimal ? static_cast<T>(-max) : std::numeric_limits<T>::min();
      return value >= static_cast<double>(max)   ? max
             : value <= static_cast<double>(min) ? min
                                                 : static_cast<T>(std::nearbyint(value));
    }
  }

  static double total_weight(std::span<const Centroid> centroids) {
    double total = 0;
    for (const Centroid& centroid : centroids) total += centroid.weight;
    return total;
  }

  /// The first and last stay alone, so that the least and greatest value are kept.
  static void compress(Block& block) {
    sort_items(block.items, block.items + block.size);
    const std::span centroids(block.items, block.size);
    const double total = total_weight(centroids);
    double seen = centroids[0].weight;
    double limit = 0;
    block.size = 1;
    for (const Centroid& next : centroids.subspan(1)) {
      if (seen + next.weight <= limit && &next != &centroids.back()) {
        Centroid& last = centroids[block.size - 1];
        last.weight += next.weight;
        const double share = next.weight / last.weight;
        last.mean = last.mean == next.mean ? next.mean : last.mean * (1 - share) + next.mean * share;
      } else {
        // The share before a centroid is (1 - cos a) / 2, and it may fill up to that of a fixed angle more.
        const double cosine = 1 - 2 * seen / total;
        const double sine = std::sqrt(std::max(1 - cosine * cosine, 0.0));
        limit = total * (1 - cosine * std::cos(kAngleOfCentroid) + sine * std::sin(kAngleOfCentroid)) / 2;
        centroids[block.size++] = next;
      }
      seen += next.weight;
    }
  }

  /// Interpolates between the middles of the centroids.
  static double quantile(std::span<const Centroid> centroids, double fraction) {
    double remaining = fraction * total_weight(centroids) - centroids[0].weight / 2;
    for (size_t i = 0; i + 1 < centroids.size(); ++i) {
      const double distance = (centroids[i].weight + centroids[i + 1].weight) / 2;
      if (remaining < distance)
        return std::lerp(centroids[i].mean, centroids[i + 1].mean, std::max(remaining, 0.0) / distance);
      remaining -= distance;
    }
    return centroids.back().mean;
  }

  void add(Block& block, Centroid centroid) {
    if (block.size == kMaxCentroids) {
      compress(block);
    } else if (block.size == block.capacity) {
      const Block old = std::exchange(block, make_block(std::max<uint32_t>(2 * block.capacity, 2)));
      block.size = static_cast<uint32_t>(std::copy_n(old.items, old.size, block.items) - block.items);
    }
    block.items[block.size++] = centroid;
  }

  std::span<const Centroid> used_items(const Block& block) const override { return {block.items, block.size}; }
  void merge_items(Block& block, std::span<const Centroid> items) override {
    for (const Centroid& centroid : items) add(block, centroid);
  }

  Type type_;
  Fractions fractions_;
};

Bound bind_distinct_count(const CallRequest& request) {
  if (request.args.size() != 1) return {};
  return bind_call(request, request.args, TypeId::kBigInt, maker<DistinctCount>(),
                   {.is_zero_when_empty = true, .ignores_duplicates = true});
}

Bound bind_approximate_quantile(const CallRequest& request) {
  if (request.args.size() != 2) return {};
  const Type& given = request.type(0);
  const bool keeps_type =
      given.is_exact_number() || given == TypeId::kDate || given == TypeId::kTime || given.is_timestamp();
  const Type type = keeps_type ? given : TypeId::kDouble;
  const Fractions fractions = Fractions::of(request);
  return bind_call(request, {request.coerced(0, type), request.args[1]}, fractions.result_type(type),
                   maker<ApproximateQuantiles>(type, fractions));
}

}  // namespace

void register_sketches(FunctionRegistry& registry) {
  registry.add_aggregate("approx_count_distinct",
                         {"The number of distinct values: exact below 192, and typically within 2% beyond.",
                          "approx_count_distinct(x % 10) FROM range(100) t(x)", "10"},
                         bind_distinct_count);
  registry.add_aggregate("approx_quantile",
                         {"An estimate of the quantile of the finite values, from a t-digest.",
                          "approx_quantile(x, 0.5) FROM range(101) t(x)", "50"},
                         bind_approximate_quantile);
}

}  // namespace quern::aggregates
