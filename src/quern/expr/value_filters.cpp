#include "quern/expr/value_filters.h"

#include <algorithm>

#include "quern/expr/bitmap_kernels.h"

namespace quern {
namespace {

/// Up to this many values, a SIMD pass for each beats a look-up for each row.
constexpr size_t kMaxPasses = 8;

bool value_less(const Value& left, const Value& right) { return left.compare(right) < 0; }

/// Requires values that are sorted, distinct and not empty.
class SetFilter : public ColumnFilter {
 public:
  explicit SetFilter(std::vector<Value> values)
      : ColumnFilter({values.front(), values.back()}, false), values_(std::move(values)) {}

  bool may_pass_between(const Value& min, const Value& max) const final {
    const auto first = std::lower_bound(values_.begin(), values_.end(), min, value_less);
    return first != values_.end() && first->compare(max) <= 0;
  }

 protected:
  const std::vector<Value>& values() const { return values_; }

 private:
  std::vector<Value> values_;
};

class SmallSetFilter final : public SetFilter {
 public:
  SmallSetFilter(const Type& type, std::vector<Value> sorted) : SetFilter(std::move(sorted)) {
    for (const Value& value : values()) equals_.push_back(make_range_filter(type, {value, value}, false));
  }

 private:
  void test_values(const Vector& flat, uint64_t* passed, MemoryPool& pool) const override {
    const size_t num_words = bits::num_words(flat.size());
    const Buffer found = Buffer::of<uint64_t>(num_words, pool);
    std::fill_n(passed, num_words, 0);
    for (const ColumnFilterPtr& equal : equals_) {
      equal->test(flat, found.as<uint64_t>(), pool);
      for (size_t i = 0; i < num_words; ++i) passed[i] |= found.as<uint64_t>()[i];
    }
  }

  std::vector<ColumnFilterPtr> equals_;
};

/// Open addressing in a sparse table.
template <typename T>
class HashedSetFilter final : public SetFilter {
 public:
  explicit HashedSetFilter(std::vector<Value> sorted) : SetFilter(std::move(sorted)) {
    const size_t slots_per_value = values().size() <= 1024 ? 16 : 4;  // Few rows then meet a slot that is taken.
    mask_ = std::bit_ceil(values().size() * slots_per_value) - 1;
    slots_.resize(mask_ + 1);
    taken_.resize(bits::num_words(mask_ + 1));
    for (const Value& value : values()) {
      size_t slot = hash_value(value.as<T>()) & mask_;
      while (bits::test(taken_.data(), slot)) slot = (slot + 1) & mask_;
      slots_[slot] = value.as<T>();
      bits::set(taken_.data(), slot);
    }
  }

 private:
  bool contains(const T& value) const {
    for (size_t slot = hash_value(value) & mask_; bits::test(taken_.data(), slot); slot = (slot + 1) & mask_) {
      if (is_equal(slots_[slot], value)) return true;
    }
    return false;
  }

  void test_values(const Vector& flat, uint64_t* passed, MemoryPool&) const override {
    if constexpr (std::is_same_v<T, int128_t>) {
      if (flat.type().storage() == Storage::kInt64) {
        return test_each(flat.size(), passed, [&](size_t row) { return contains(flat.values<int64_t>()[row]); });
      }
    }
    const T* rows = flat.values<T>();
    test_each(flat.size(), passed, [&](size_t row) { return contains(rows[row]); });
  }

  size_t mask_ = 0;
  std::vector<T> slots_;
  std::vector<uint64_t> taken_;
};

}  // namespace

ColumnFilterPtr make_set_filter(const Type& type, std::vector<Value> values) {
  std::erase_if(values, [](const Value& value) { return value.is_null(); });
  if (values.empty()) return make_empty_filter();
  if (!std::is_sorted(values.begin(), values.end(), value_less)) std::sort(values.begin(), values.end(), value_less);
  const auto same = [](const Value& left, const Value& right) { return left.compare(right) == 0; };
  values.erase(std::unique(values.begin(), values.end(), same), values.end());
  if (values.size() <= kMaxPasses) return std::make_shared<SmallSetFilter>(type, std::move(values));
  return visit_storage(type.storage(), [&]<typename T>() -> ColumnFilterPtr {
    return std::make_shared<HashedSetFilter<T>>(std::move(values));
  });
}

ValueRange range_of_comparison(Role role, const Value& constant) {
  ValueRange range{.includes_min = role != Role::kGreater, .includes_max = role != Role::kLess};
  if (role != Role::kLess && role != Role::kLessEqual) range.min = constant;
  if (role != Role::kGreater && role != Role::kGreaterEqual) range.max = constant;
  return range;
}

void test_string_heads(const StringRef* values, size_t size, std::string_view prefix, uint64_t* passed) {
  prefix = prefix.substr(0, kHeadBytes);
  const uint64_t mask = bits::low_mask(8 * prefix.size()) << 32;
  if (prefix.empty()) {
    std::fill_n(passed, bits::num_words(size), ~uint64_t{0});
  } else {
    test_string_words(values, size, {.head = StringRef(prefix).head() & mask, .head_mask = mask}, passed);
  }
}

void test_string_equal(const StringRef* values, size_t size, const StringRef& wanted, uint64_t* passed) {
  const uint64_t tail_mask = wanted.is_inline() ? ~uint64_t{0} : 0;
  test_string_words(values, size, {wanted.head(), ~uint64_t{0}, wanted.tail() & tail_mask, tail_mask}, passed);
  if (wanted.is_inline()) return;
  bits::for_each(passed, size, [&](size_t row) { bits::assign(passed, row, values[row] == wanted); });
}

}  // namespace quern
