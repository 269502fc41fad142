// Aggregates that follow from how often each value occurs in a group.
#include <cmath>
#include <functional>
#include <numeric>

#include "quern/expr/frequency_statistic.h"
#include "quern/expr/state/collector.h"
#include "quern/expr/state/columns.h"
#include "quern/expr/state/hashed_index.h"
#include "quern/expr/state/holistic.h"
#include "quern/expr/state/sorted_ranges.h"
#include "quern/functions/aggregate/binding.h"
#include "quern/functions/aggregate/group_lists.h"
#include "quern/functions/aggregate/pair_cache.h"
#include "quern/vector/compare.h"
#include "quern/vector/vector_ops.h"

namespace quern::aggregates {
namespace {

const VectorPtr& values_of(const Vector& lists) { return lists.children()[0]->children()[0]; }
const VectorPtr& counts_of(const Vector& lists) { return lists.children()[0]->children()[1]; }

Type map_of_counts(const Type& value) { return Type::map(value, TypeId::kUBigInt); }

/// One table counts the pairs of group and value. A group's state is a list of (value, UBIGINT count), in the order of
/// first occurrence.
class Frequencies : public Accumulator, public Holistic {
 public:
  Frequencies(const Type& value, MemoryPool& pool)
      : entry_type_(map_of_counts(value).element()),
        pool_(pool),
        pairs_{ValueSlots(TypeId::kUInteger, pool), ValueSlots(value, pool)},
        index_(pool),
        lookup_(pool),
        cache_(pool),
        counts_(pool),
        by_group_(entry_type_, false, pool) {
    index_.reset(0);
  }

  void resize(size_t num_groups) override {
    num_groups_ = num_groups;
    by_group_.resize(num_groups);
  }
  void clear() override {
    for (ValueSlots& slots : pairs_) slots.clear();
    index_.reset(0);
    cache_.clear();
    counts_.clear();
    by_group_.clear();
    num_groups_ = num_offered_ = 0;
    is_collected_ = false;
  }

  void update(const RowGroups& groups, Columns args) override {
    without_nulls(args[0], groups, args.first(1), pool_, [this](const RowGroups& kept, Columns values) {
      for (const uint32_t pair : find_pairs(kept.ids, load(values[0]))) ++counts_[pair];
    });
  }
  void merge(const RowGroups& groups, Columns states) override {
    const ListElements elements(groups, states[0], pool_);
    if (elements.ids.empty()) return;
    const VectorPtr entries = flatten(elements.values, pool_);
    add_counts(elements.ids, entries->children()[0], entries->children()[1]);
  }

  std::vector<VectorPtr> states(size_t begin, size_t count) override { return {lists(begin, count)}; }
  std::vector<Type> state_types() const override { return by_group_.state_types(); }
  /// For as long as hardly a value has come twice.
  bool keeps_rows() const final { return counts_.size() > num_offered_ - num_offered_ / 16; }
  bool allows_many_readers() const final { return true; }

  VectorPtr elements_of(Columns args) final {
    const VectorPtr values = values_without_nulls(args[0], pool());
    const VectorPtr fields[] = {values,
                                Vector::constant(Value::from_integer(TypeId::kUBigInt, 1), values->size(), pool())};
    return make_tuples(entry_type(), fields, pool());
  }

 protected:
  const Type& entry_type() const { return entry_type_; }
  MemoryPool& pool() const { return pool_; }

  Rows group_of_each_pair() const { return {pairs_[0].values<uint32_t>(), counts_.size()}; }

  void add_counts(Rows ids, const VectorPtr& values, const VectorPtr& counts) {
    const VectorPtr flat = flatten(counts, pool_);
    const auto* count = flat->values<uint64_t>();
    for (const uint32_t pair : find_pairs(ids, values)) counts_[pair] += *count++;
  }

  VectorPtr lists(size_t begin, size_t count) {
    if (!is_collected_) {  // Otherwise nothing is written, for there may be many readers.
      by_group_.clear();
      by_group_.resize(num_groups_);
      const size_t size = counts_.size();
      const MutableVectorPtr counts = Vector::flat(TypeId::kUBigInt, size, pool_);
      std::copy(counts_.begin(), counts_.end(), counts->mutable_values<uint64_t>());
      const VectorPtr fields[] = {pairs_[1].read(0, size), counts};
      const VectorPtr entries = make_tuples(entry_type_, fields, pool_);
      if (size > 0) by_group_.borrow({.ids = group_of_each_pair()}, entries);
      is_collected_ = true;
    }
    return by_group_.lists(begin, count);
  }

  /// Counts a large group in shares that have no value in common, and visits the state of each.
  void for_each_share(const LargeGroup& group, const std::function<void(const Vector& list)>& visit) {
    const BatchStream hashed = [&](const auto& visit_rows) {
      group.elements([&](const VectorPtr& elements) {
        const VectorPtr entries = flatten(elements, pool());
        const MutableVectorPtr hashes = Vector::flat(TypeId::kUBigInt, entries->size(), pool());
        hash_rows(entries->children()[0], hashes->mutable_values<uint64_t>(), pool());
        visit_rows({entries->size(), {hashes, entries->children()[0], entries->children()[1]}});
      });
    };
    const auto end_share = [&] {
      if (!group_of_each_pair().empty()) visit(*lists(0, 1));
      clear();
      resize(1);
    };
    clear();
    const Direction by_hash;
    for_each_range(hashed, {&by_hash, 1}, group.work_bytes, pool(), [&](const Batch& rows, bool continues) {
      if (!continues) end_share();
      add_counts(all_in_one_group(rows.size, pool()), rows.columns[1], rows.columns[2]);
    });
    end_share();
  }

 private:
  Rows find_pairs(Rows ids, const VectorPtr& values) {
    num_offered_ += ids.size();
    is_collected_ = false;
    return cache_.find(ids, num_groups_, values, std::bind_front(&Frequencies::search_pairs, this));
  }

  Rows search_pairs(Rows ids, const VectorPtr& values) {
    const MutableVectorPtr groups = Vector::flat(TypeId::kUInteger, ids.size(), pool_);
    std::copy(ids.begin(), ids.end(), groups->mutable_values<uint32_t>());
    const VectorPtr keys[] = {groups, values};
    index_.find_or_add(keys, pairs_, lookup_);
    counts_.resize(pairs_[0].size(), 0);
    return lookup_.ids;
  }

  Type entry_type_;
  MemoryPool& pool_;
  size_t num_groups_ = 0;
  size_t num_offered_ = 0;
  std::array<ValueSlots, 2> pairs_;
  HashedIndex index_;
  GroupLookup lookup_;
  PairCache cache_;
  PoolArray<uint64_t> counts_;
  Collector by_group_;
  bool is_collected_ = false;
};

class Mode final : public Frequencies, public FrequencyStatistic {
 public:
  Mode(const Type& value, MemoryPool& pool) : Frequencies(value, pool), FrequencyStatistic(Kind::kMode) {}

  VectorPtr results(size_t begin, size_t count) override {
    const VectorPtr groups = lists(begin, count);
    PoolArray<uint32_t> rows(pool());
    for (const ListEntry entry : entries_of(*groups))
      rows.push_back(entry.size == 0 ? kNoRow : most_frequent(*groups, entry));
    return take_or_null(values_of(*groups), rows, pool());
  }

  VectorPtr result_of(const LargeGroup& group) override {
    ValueSlots best(entry_type().fields()[0].type, pool());
    best.resize(1);
    uint64_t best_count = 0;
    for_each_share(group, [&](const Vector& list) {
      const uint32_t slot = 0;
      const uint32_t row = most_frequent(list, entries_of(list)[0]);
      const uint64_t count = counts_of(list)->values<uint64_t>()[row];
      if (count > best_count) best.assign({&slot, 1}, values_of(list), {&row, 1});
      best_count = std::max(best_count, count);
    });
    return best.read(0, 1);
  }

 private:
  static uint32_t most_frequent(const Vector& lists, ListEntry entry) {
    const auto* counts = counts_of(lists)->values<uint64_t>();
    return static_cast<uint32_t>(std::max_element(counts + entry.offset, counts + entry.offset + entry.size) - counts);
  }
};

class Histogram final : public Frequencies {
 public:
  using Frequencies::Frequencies;

  VectorPtr results(size_t begin, size_t count) override { return sorted_maps(*lists(begin, count)); }

  VectorPtr result_of(const LargeGroup& group) override {
    VectorBuilder entries(entry_type(), pool());
    for_each_share(group, [&entries](const Vector& list) { entries.append(list.children()[0]); });
    return sorted_maps(*one_list(state_types()[0], entries.finish(), pool()));
  }

 private:
  VectorPtr sorted_maps(const Vector& groups) const {
    const VectorPtr sorted = top_of_lists(groups, values_of(groups), {}, kNoRow, pool());
    return lists_or_null(map_of_counts(values_of(groups)->type()), *sorted, sorted->children()[0], pool());
  }
};

class Entropy final : public Frequencies, public FrequencyStatistic {
 public:
  Entropy(const Type& value, MemoryPool& pool) : Frequencies(value, pool), FrequencyStatistic(Kind::kEntropy) {}

  VectorPtr results(size_t begin, size_t count) override {
    const VectorPtr groups = lists(begin, count);
    MutableVectorPtr result = Vector::flat(TypeId::kDouble, count, pool());
    auto* bits = result->mutable_values<double>();
    for (const ListEntry entry : entries_of(*groups)) {
      const std::span counts(counts_of(*groups)->values<uint64_t>() + entry.offset, entry.size);
      *bits++ = bits_of(counts, std::accumulate(counts.begin(), counts.end(), uint64_t{0}));
    }
    return result;
  }

  VectorPtr result_of(const LargeGroup& group) override {
    uint64_t total = 0;
    group.elements([&](const VectorPtr& entries) {
      const VectorPtr counts = flatten(flatten(entries, pool())->children()[1], pool());
      total = std::accumulate(counts->values<uint64_t>(), counts->values<uint64_t>() + counts->size(), total);
    });
    double bits = 0;
    for_each_share(group, [&](const Vector& list) {
      bits += bits_of({counts_of(list)->values<uint64_t>(), counts_of(list)->size()}, total);
    });
    return Vector::constant(Value::from_double(TypeId::kDouble, bits), 1, pool());
  }

 private:
  static double bits_of(std::span<const uint64_t> counts, uint64_t num_rows) {
    const auto total = static_cast<double>(num_rows);
    double bits = 0;
    for (const uint64_t count : counts)
      bits += static_cast<double>(count) / total * std::log2(total / static_cast<double>(count));
    return bits;
  }
};

class FrequentValues final : public Frequencies {
 public:
  FrequentValues(const Type& value, size_t limit, MemoryPool& pool) : Frequencies(value, pool), limit_(limit) {}

  VectorPtr results(size_t begin, size_t count) override { return top_values(*lists(begin, count)); }

  VectorPtr result_of(const LargeGroup& group) override {
    VectorBuilder entries(entry_type(), pool());
    for_each_share(group, [&](const Vector& list) { entries.append(top_entries(list)->children()[0]); });
    return top_values(*one_list(state_types()[0], entries.finish(), pool()));
  }

 private:
  VectorPtr top_entries(const Vector& groups) const {
    return top_of_lists(groups, counts_of(groups), {.descending = true}, limit_, pool());
  }
  VectorPtr top_values(const Vector& groups) const {
    const VectorPtr top = top_entries(groups);
    return lists_or_null(Type::list(values_of(*top)->type()), *top, values_of(*top), pool());
  }

  size_t limit_;
};

template <typename Kind>
Bound bind_frequencies(const CallRequest& request, Type result, Traits traits = {}) {
  return bind_call(request, request.args, std::move(result), maker<Kind>(request.type(0)), traits);
}

Bound bind_mode(const CallRequest& request) {
  return request.args.size() == 1 ? bind_frequencies<Mode>(request, request.type(0)) : Bound{};
}

Bound bind_histogram(const CallRequest& request) {
  return request.args.size() == 1 ? bind_frequencies<Histogram>(request, map_of_counts(request.type(0))) : Bound{};
}

Bound bind_entropy(const CallRequest& request) {
  return request.args.size() == 1 ? bind_frequencies<Entropy>(request, TypeId::kDouble, {.is_zero_when_empty = true})
                                  : Bound{};
}

Bound bind_top_k(const CallRequest& request) {
  if (request.args.size() != 2) return {};
  return bind_call(request, request.args, Type::list(request.type(0)),
                   maker<FrequentValues>(request.type(0), count_argument(request, 1)));
}

}  // namespace

void register_frequencies(FunctionRegistry& registry) {
  registry.add_aggregate(
      "mode", {"The most frequent value; any of them if several tie.", "mode(x) FROM (VALUES (1), (2), (2)) t(x)", "2"},
      bind_mode);
  registry.add_aggregate(
      "histogram",
      {"A map from each value to its count, or with a list of boundaries from each [bin](sql.md#bins-gaps-and-seeds).",
       "histogram(x) FROM (VALUES (2), (1), (2)) t(x)", "{1=1, 2=2}"},
      bind_histogram);
  registry.add_aggregate("entropy", {"The entropy of the values, in bits.", "entropy(x) FROM range(4) t(x)", "2.0"},
                         bind_entropy);
  registry.add_aggregate(
      "approx_top_k",
      {"The k most frequent values, counted exactly.", "approx_top_k(x, 1) FROM (VALUES (1), (2), (2)) t(x)", "[2]"},
      bind_top_k);
}

}  // namespace quern::aggregates
