#include "quern/expr/column_filter.h"

#include <algorithm>
#include <cmath>

#include "quern/expr/bitmap_kernels.h"
#include "quern/expr/casts/exact_range.h"
#include "quern/expr/value_filters.h"

namespace quern {
namespace {

void fill_all(size_t size, bool value, uint64_t* passed) {
  std::fill_n(passed, bits::num_words(size), value ? ~uint64_t{0} : 0);
}

class RangeFilter : public ColumnFilter {
 public:
  using ColumnFilter::ColumnFilter;
  bool is_exactly_range() const final { return true; }
};

class EmptyFilter final : public ColumnFilter {
 public:
  EmptyFilter() : ColumnFilter({}, false) {}
  bool may_pass_between(const Value&, const Value&) const override { return false; }

 private:
  void test_values(const Vector& flat, uint64_t* passed, MemoryPool&) const override {
    fill_all(flat.size(), false, passed);
  }
};

class IntegerRangeFilter final : public RangeFilter {
 public:
  IntegerRangeFilter(ValueRange values, bool passes_null) : RangeFilter(std::move(values), passes_null) {
    bool is_empty = false;
    if (range().min)
      is_empty |= __builtin_add_overflow(range().min->as<int128_t>(), int{!range().includes_min}, &wanted_.min);
    if (range().max)
      is_empty |= __builtin_sub_overflow(range().max->as<int128_t>(), int{!range().includes_max}, &wanted_.max);
    if (is_empty) wanted_ = {1, 0};
  }

 private:
  void test_values(const Vector& flat, uint64_t* passed, MemoryPool&) const override {
    const Storage storage = flat.type().storage();
    const ExactRange held = flat.bounds() ? ExactRange{flat.bounds()->min, flat.bounds()->max} : storage_range(storage);
    const int128_t low = std::max(wanted_.min, held.min);
    const int128_t high = std::min(wanted_.max, held.max);
    if (low > high || wanted_.contains(held)) return fill_all(flat.size(), low <= high, passed);
    const uint128_t span = static_cast<uint128_t>(high) - static_cast<uint128_t>(low);
    if (storage == Storage::kInt128) {
      const auto* values = flat.values<uint128_t>();
      return test_each(flat.size(), passed, [&](size_t row) { return values[row] - low <= span; });
    }
    test_range(storage_width(storage), flat.values<uint8_t>(), flat.size(), static_cast<uint64_t>(low),
               static_cast<uint64_t>(span), passed);
  }

  ExactRange wanted_ = storage_range(Storage::kInt128);
};

/// Holds a closed range of numbers, and whether NaN, which is above them all, passes too.
template <typename T>
class FloatRangeFilter final : public RangeFilter {
 public:
  FloatRangeFilter(ValueRange values, bool passes_null) : RangeFilter(std::move(values), passes_null) {
    if (range().min) limit_below(range().min->template as<T>(), range().includes_min);
    if (range().max) limit_above(range().max->template as<T>(), range().includes_max);
  }

 private:
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();
  static constexpr T kNothing = std::numeric_limits<T>::quiet_NaN();  // As an end, it lets no number pass.

  void limit_below(T min, bool is_included) {
    low_ = is_included ? min : min == kInfinity ? kNothing : std::nextafter(min, kInfinity);
    if (std::isnan(min) && !is_included) nan_passes_ = false;
  }

  void limit_above(T max, bool is_included) {
    if (!std::isnan(max)) high_ = is_included ? max : max == -kInfinity ? kNothing : std::nextafter(max, -kInfinity);
    if (!std::isnan(max) || !is_included) nan_passes_ = false;
  }

  void test_values(const Vector& flat, uint64_t* passed, MemoryPool&) const override {
    test_float_range(flat.type().storage(), flat.values<T>(), flat.size(), low_, high_, nan_passes_, passed);
  }

  T low_ = -kInfinity;
  T high_ = kInfinity;
  bool nan_passes_ = true;
};

std::string_view common_prefix(std::string_view left, std::string_view right) {
  return {left.begin(), std::mismatch(left.begin(), left.end(), right.begin(), right.end()).first};
}

template <typename T>
class PlainRangeFilter final : public RangeFilter {
 public:
  using RangeFilter::RangeFilter;

 private:
  void test_values(const Vector& flat, uint64_t* passed, MemoryPool& pool) const override {
    const ValueRange& ends = range();
    const T* values = flat.values<T>();
    const T min = ends.min ? ends.min->as<T>() : T{};
    const T max = ends.max ? ends.max->as<T>() : T{};
    const auto is_inside = [&](size_t row) {
      const T& value = values[row];
      return (!ends.min || (ends.includes_min ? !is_less(value, min) : is_less(min, value))) &&
             (!ends.max || (ends.includes_max ? !is_less(max, value) : is_less(value, max)));
    };
    if constexpr (std::is_same_v<T, StringRef>) {
      const bool is_closed = ends.min && ends.max && ends.includes_min && ends.includes_max;
      if (is_closed && min == max) return test_string_equal(values, flat.size(), min, passed);
      if (const std::string_view prefix = common_prefix(min.view(), max.view()); !prefix.empty()) {
        test_string_heads(values, flat.size(), prefix, passed);
        return bits::for_each(passed, flat.size(), [&](size_t row) { bits::assign(passed, row, is_inside(row)); });
      }
      // The first bytes decide most rows without a branch, and without following a pointer.
      const int64_t low = ends.min ? int64_t{min.ordered_prefix()} : -1;
      const int64_t high = ends.max ? int64_t{max.ordered_prefix()} : INT64_MAX;
      const Buffer ties = Buffer::of<uint64_t>(bits::num_words(flat.size()), pool);
      test_each(flat.size(), passed, [&](size_t row) -> bool {
        const int64_t head = values[row].ordered_prefix();
        return (head > low) & (head < high);
      });
      test_each(flat.size(), ties.as<uint64_t>(), [&](size_t row) -> bool {
        const int64_t head = values[row].ordered_prefix();
        return (head == low) | (head == high);
      });
      bits::for_each(ties.as<uint64_t>(), flat.size(), [&](size_t row) { bits::assign(passed, row, is_inside(row)); });
    } else {
      test_each(flat.size(), passed, is_inside);
    }
  }
};

/// What the conjuncts so far ask of one column.
struct ColumnRange {
  const Expr* column = nullptr;
  ValueRange range;

  void intersect(const ColumnRange& other) {
    tighten(range.min, range.includes_min, other.range.min, other.range.includes_min, 1);
    tighten(range.max, range.includes_max, other.range.max, other.range.includes_max, -1);
  }

  static void tighten(std::optional<Value>& end, bool& is_included, const std::optional<Value>& other,
                      bool other_is_included, int inward) {
    if (!other) return;
    const int order = end ? other->compare(*end) * inward : 1;
    if (order > 0) std::tie(end, is_included) = std::pair(other, other_is_included);
    if (order == 0) is_included &= other_is_included;
  }
};

bool is_plain_column(const Expr& expr) {
  return expr.is_column() && !expr.type.is_nested() && expr.type != TypeId::kNull;
}

std::optional<ColumnRange> range_of_prefix(const Expr& column, const Expr& prefix) {
  if (!column.is_column() || !prefix.is_constant() || prefix.value.bytes().empty()) return std::nullopt;
  std::string end = prefix.value.bytes();
  end.back() = static_cast<char>(end.back() + 1);  // UTF-8 has no byte 0xFF.
  return ColumnRange{&column, {.min = prefix.value, .max = Value::varchar(std::move(end)), .includes_max = false}};
}

std::optional<ColumnRange> as_range(const Expr& conjunct) {
  const Role role = conjunct.role();
  if (is_plain_column(conjunct)) return ColumnRange{&conjunct, range_of_comparison(Role::kEqual, Value::boolean(true))};
  if (role == Role::kIsNotNull && is_plain_column(*conjunct.args[0])) return ColumnRange{conjunct.args[0].get()};
  if (role == Role::kStartsWith) return range_of_prefix(*conjunct.args[0], *conjunct.args[1]);
  if (!is_comparison(role) || role == Role::kNotEqual) return std::nullopt;
  const bool is_mirrored = conjunct.args[0]->is_constant();
  const Expr& column = *conjunct.args[is_mirrored ? 1 : 0];
  const Expr& constant = *conjunct.args[is_mirrored ? 0 : 1];
  if (!is_plain_column(column) || !constant.is_constant() || constant.value.is_null()) return std::nullopt;
  return ColumnRange{&column, range_of_comparison(is_mirrored ? mirrored(role) : role, constant.value)};
}

}  // namespace

void ColumnFilter::test(const Vector& flat, uint64_t* passed, MemoryPool& pool) const {
  const size_t size = flat.size();
  if (size == 0) return;
  test_values(flat, passed, pool);
  const size_t num_words = bits::num_words(size);
  if (const uint64_t* valid = flat.validity()) {
    for (size_t i = 0; i < num_words; ++i) passed[i] = passes_null_ ? passed[i] | ~valid[i] : passed[i] & valid[i];
  }
  passed[num_words - 1] &= bits::low_mask(size - (num_words - 1) * 64);
}

ColumnFilterPtr make_range_filter(const Type& type, ValueRange range, bool passes_null) {
  return visit_storage(type.storage(), [&]<typename T>() -> ColumnFilterPtr {
    if constexpr (std::is_floating_point_v<T>) {
      return std::make_shared<FloatRangeFilter<T>>(std::move(range), passes_null);
    } else if constexpr (std::is_class_v<T> || std::is_same_v<T, uint128_t>) {
      return std::make_shared<PlainRangeFilter<T>>(std::move(range), passes_null);
    } else {
      return std::make_shared<IntegerRangeFilter>(std::move(range), passes_null);
    }
  });
}

ColumnFilterPtr make_empty_filter() { return std::make_shared<EmptyFilter>(); }

SplitFilters split_filters(const std::vector<ExprPtr>& conjuncts) {
  SplitFilters split;
  std::vector<ColumnRange> ranges;
  for (const ExprPtr& conjunct : conjuncts) {
    std::optional<ColumnRange> range = as_range(*conjunct);
    if (!range) {
      split.others.push_back(conjunct);
      continue;
    }
    const auto known = std::find_if(ranges.begin(), ranges.end(), [&](const ColumnRange& other) {
      return other.column->column.id == range->column->column.id;
    });
    known == ranges.end() ? ranges.push_back(std::move(*range)) : known->intersect(*range);
  }
  for (ColumnRange& range : ranges) {
    const Column& column = range.column->column;
    split.ranges.emplace_back(column.id, make_range_filter(column.type, std::move(range.range), /*passes_null=*/false));
  }
  return split;
}

}  // namespace quern
