#include "quern/functions/aggregate/totals.h"

#include <cmath>

#include "quern/expr/state/columns.h"
#include "quern/functions/aggregate/sum_kernels.h"
#include "quern/vector/vector_ops.h"

namespace quern::aggregates {
namespace {

constexpr size_t kLongRun = 32;

bool has_long_runs(const RowGroups& groups) {
  return !groups.run_ends.empty() && groups.run_ends.size() * kLongRun <= groups.size();
}

/// The values of a flat vector, with zero for NULL. They may be in `scratch`.
template <typename T>
const T* zero_for_null(const Vector& flat, PoolArray<T>& scratch) {
  if (flat.validity() == nullptr) return flat.values<T>();
  scratch.append({flat.values<T>(), flat.size()});
  bits::for_each<false>(flat.validity(), flat.size(), [&](size_t row) { scratch[row] = 0; });
  return scratch.data();
}

int128_t checked_sum(int128_t left, int128_t right) {
  int128_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum))
    fail(ErrorCode::kOutOfRange, "overflow in a sum: it does not fit 128 bits");
  return sum;
}

/// Whether no sum of the vector's rows leaves 64 bits.
bool sums_fit(const VectorPtr& bigints) {
  const Bounds bounds = *measure_bounds(bigints);
  return std::max(-int128_t{bounds.min}, int128_t{bounds.max}) * bigints->size() <= INT64_MAX;
}

/// Adds the halves apart, as neither can overflow in a batch.
int128_t wide_sum_of(std::span<const int64_t> values) {
  uint64_t low = 0;
  uint64_t high = 0;
  for (const int64_t value : values) {
    const uint64_t shifted = static_cast<uint64_t>(value) ^ uint64_t { 1 } << 63;
    low += shifted & UINT32_MAX;
    high += shifted >> 32;
  }
  return (int128_t{high} << 32) + low - (static_cast<int128_t>(values.size()) << 63);
}

}  // namespace

void IntegerTotals::clear() {
  low_.clear();
  carried_.clear();
}

void IntegerTotals::carry(size_t group, int128_t value) {
  if (group >= carried_.size()) carried_.resize(low_.size(), 0);
  carried_[group] = checked_sum(carried_[group], value);
}

void IntegerTotals::add(const RowGroups& groups, const VectorPtr& vector) {
  const VectorPtr bigints = as_bigint(vector, pool_);
  if (!bigints) {
    const VectorPtr flat = flatten(vector, pool_);
    const bool is_wide = flat->type().storage() == Storage::kInt128;
    for (size_t row = 0; row < groups.size(); ++row) {
      if (!flat->is_null(row))
        carry(groups.ids[row], is_wide ? flat->values<int128_t>()[row] : flat->values<uint64_t>()[row]);
    }
    return;
  }
  PoolArray<int64_t> scratch(pool_);
  const int64_t* values = zero_for_null(*bigints, scratch);
  if (add_in_lanes(groups, bigints, values)) return;
  groups.for_each_row(low_, [this, values](int64_t& low, size_t row) { add_to(low, values[row]); });
}

void IntegerTotals::add_repeated(const RowGroups& groups, const VectorPtr& vector, Rows repeats) {
  const VectorPtr flat = flatten(vector, pool_);
  visit_integer_storage(flat->type().storage(), [&]<typename T>() {
    for (size_t row = 0; row < groups.size(); ++row) {
      if (flat->is_null(row)) continue;
      int128_t total = 0;
      if (__builtin_mul_overflow(flat->values<T>()[row], repeats[row], &total))
        fail(ErrorCode::kOutOfRange, "overflow in a sum: it does not fit 128 bits");
      const auto low = static_cast<int64_t>(total);
      low == total ? add_to(low_[groups.ids[row]], low) : carry(groups.ids[row], total);
    }
  });
}

/// Where rows of one group follow each other closely, adding through memory would make each wait for the last.
bool IntegerTotals::add_in_lanes(const RowGroups& groups, const VectorPtr& bigints, const int64_t* values) {
  int64_t* low = low_.data();
  const bool is_few = low_.size() <= kMaxLaneGroups;
  if (groups.size() < kLongRun || (!is_few && groups.run_ends.empty())) return false;
  if (!sums_fit(bigints)) {
    if (!has_long_runs(groups)) return false;
    groups.for_each_run([&](uint32_t group, size_t begin, size_t end) {
      carry(group, wide_sum_of({values + begin, end - begin}));
    });
  } else if (has_long_runs(groups)) {
    groups.for_each_run(
        [&](uint32_t group, size_t begin, size_t end) { add_to(low[group], sum_of(values + begin, end - begin)); });
  } else if (is_few) {
    int64_t sums[kMaxLaneGroups];
    sum_by_group(values, groups.ids.data(), groups.size(), low_.size(), sums);
    for (size_t group = 0; group < low_.size(); ++group) add_to(low[group], sums[group]);
  } else {
    PoolArray<int64_t> running(pool_, groups.size() + 1);
    int64_t* __restrict before = running.data();
    int64_t sum = before[0] = 0;
    for (size_t row = 0, size = groups.size(); row < size; ++row) before[row + 1] = sum += values[row];
    groups.for_each_run(
        [&](uint32_t group, size_t begin, size_t end) { add_to(low[group], before[end] - before[begin]); });
  }
  return true;
}

int128_t IntegerTotals::at(size_t group) const {
  return group < carried_.size() ? checked_sum(carried_[group], low_[group]) : low_[group];
}

VectorPtr IntegerTotals::read(const Type& type, size_t begin, size_t count, Buffer validity) const {
  const auto fits = [this](size_t group) { return at(group) == static_cast<int64_t>(at(group)); };
  const size_t carried_end = std::min(begin + count, carried_.size());
  size_t group = begin;
  while (group < carried_end && fits(group)) ++group;
  if (group < carried_end) {
    MutableVectorPtr wide = Vector::flat(type, count, Buffer::of<int128_t>(count, pool_), std::move(validity));
    for (size_t i = 0; i < count; ++i) wide->mutable_values<int128_t>()[i] = at(begin + i);
    return wide;
  }
  MutableVectorPtr base = Vector::flat(TypeId::kBigInt, count, Buffer::of<int64_t>(count, pool_), std::move(validity));
  std::copy_n(low_.data() + begin, count, base->mutable_values<int64_t>());
  for (group = begin; group < carried_end; ++group)
    base->mutable_values<int64_t>()[group - begin] = static_cast<int64_t>(at(group));
  return Vector::narrow(type, std::move(base));
}

void FloatTotals::add(const RowGroups& groups, const VectorPtr& vector) {
  const VectorPtr flat = flatten(vector, pool_);
  PoolArray<double> scratch(pool_);
  const double* values = zero_for_null(*flat, scratch);
  Sum* sums = sums_.data();
  if (has_long_runs(groups)) {
    groups.for_each_run(
        [&](uint32_t group, size_t begin, size_t end) { sums[group].add(sum_of(values + begin, end - begin)); });
  } else if (sums_.size() <= kMaxLaneGroups && groups.size() >= kLongRun) {
    constexpr size_t kBlock = 1024;  // Lanes add plainly, so each gets only so many terms.
    for (size_t begin = 0; begin < groups.size(); begin += kBlock) {
      double block[kMaxLaneGroups];
      sum_by_group(values + begin, &groups.ids[begin], std::min(kBlock, groups.size() - begin), sums_.size(), block);
      for (size_t group = 0; group < sums_.size(); ++group) sums[group].add(block[group]);
    }
  } else {
    groups.for_each_row(sums_, [values](Sum& sum, size_t row) { sum.add(values[row]); });
  }
}

void FloatTotals::add_repeated(const RowGroups& groups, const VectorPtr& vector, Rows repeats) {
  const VectorPtr flat = flatten(vector, pool_);
  for (size_t row = 0; row < groups.size(); ++row) {
    if (flat->is_null(row)) continue;
    const double value = flat->values<double>()[row];
    const double total = value * repeats[row];
    Sum& sum = sums_[groups.ids[row]];
    sum.add(total);
    sum.error += std::fma(value, repeats[row], -total);
  }
}

double FloatTotals::at(size_t group) const {
  const Sum& sum = sums_[group];
  return std::isfinite(sum.error) ? sum.value + sum.error : sum.value;
}

VectorPtr FloatTotals::read(const Type& type, size_t begin, size_t count, Buffer validity) const {
  MutableVectorPtr result = Vector::flat(type, count, Buffer::of<double>(count, pool_), std::move(validity));
  for (size_t i = 0; i < count; ++i) result->mutable_values<double>()[i] = at(begin + i);
  return result;
}

void Counts::count_rows(const RowGroups& groups) {
  int64_t* counts = counts_.data();
  if (!groups.counts.empty()) {
    for (size_t group = 0; group < groups.counts.size(); ++group) counts[group] += groups.counts[group];
  } else if (!groups.run_ends.empty()) {
    groups.for_each_run(
        [&](uint32_t group, size_t begin, size_t end) { counts[group] += static_cast<int64_t>(end - begin); });
  } else {
    groups.for_each_row(counts_, [](int64_t& count, size_t) { ++count; });
  }
}

void Counts::count_values(const RowGroups& groups, const VectorPtr& vector) {
  const Buffer validity = validity_of({&vector, 1}, pool_);
  with_rows(validity.as<uint64_t>(), groups, {}, pool_, [this](const RowGroups& kept, Columns) { count_rows(kept); });
}

void Counts::count_repeated(const RowGroups& groups, const VectorPtr& vector, Rows repeats) {
  const VectorPtr flat = vector && vector->may_have_nulls() ? flatten(vector, pool_) : nullptr;
  for (size_t row = 0; row < groups.size(); ++row)
    counts_[groups.ids[row]] += flat && flat->is_null(row) ? 0 : repeats[row];
}

void Counts::merge(const RowGroups& groups, const VectorPtr& counts) {
  const VectorPtr flat = flatten(counts, pool_);
  const auto* values = flat->values<int64_t>();
  groups.for_each_row(counts_, [values](int64_t& count, size_t row) { count += values[row]; });
}

VectorPtr Counts::read(size_t begin, size_t count) const {
  MutableVectorPtr result = Vector::flat(TypeId::kBigInt, count, pool_);
  std::copy_n(counts_.data() + begin, count, result->mutable_values<int64_t>());
  return result;
}

void Presence::resize(size_t num_groups) {
  num_groups_ = num_groups;
  if (is_spelled_out_) is_present_.resize(num_groups, 0);
}

void Presence::clear() {
  num_groups_ = num_present_ = 0;
  is_spelled_out_ = false;
  is_present_.clear();
}

void Presence::spell_out() {
  if (is_spelled_out_) return;
  is_spelled_out_ = true;
  is_present_.assign(num_present_, 1);
  is_present_.resize(num_groups_, 0);
}

void Presence::note(const RowGroups& groups, const VectorPtr& vector) {
  if (num_present_ == num_groups_) return;
  const bool may_have_nulls = load(vector)->may_have_nulls();
  if (!is_spelled_out_ && !may_have_nulls && groups.leaves_no_group_empty) {
    num_present_ = num_groups_;
    return;
  }
  spell_out();
  uint8_t* is_present = is_present_.data();
  if (may_have_nulls) {
    for (const uint32_t row : rows_with_values(vector, pool_)) is_present[groups.ids[row]] = 1;
  } else {
    for (const uint32_t group : groups.ids) is_present[group] = 1;
  }
  const void* absent = std::memchr(is_present + num_present_, 0, num_groups_ - num_present_);
  num_present_ = absent != nullptr ? static_cast<const uint8_t*>(absent) - is_present : num_groups_;
}

Buffer Presence::validity(size_t begin, size_t count) {
  if (begin + count <= num_present_) return {};
  spell_out();
  return validity_from_bytes(is_present_.data() + begin, count, pool_);
}

}  // namespace quern::aggregates
