#include "quern/formats/parquet/write/extremes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "quern/formats/parquet/write/value_encoding.h"

namespace quern::parquet {
namespace {

constexpr size_t kLongestBound = 256;

/// Many lanes, so that no comparison waits for the one before. Of floats, any NaN makes the greatest NaN.
template <typename T>
void extend_by_lanes(std::span<const T> values, T& min, T& max) {
  constexpr size_t kLanes = 128 / sizeof(T);
  std::array<T, kLanes> mins;
  std::array<T, kLanes> maxes;
  mins.fill(min);
  maxes.fill(max);
  const auto extend_lane = [](T low, T high, T& least, T& greatest) {
    least = low < least ? low : least;
    greatest = greatest < high || std::isnan(high) ? high : greatest;
  };
  for (; values.size() >= kLanes; values = values.subspan(kLanes)) {
    for (size_t i = 0; i < kLanes; ++i) extend_lane(values[i], values[i], mins[i], maxes[i]);
  }
  for (size_t i = 0; i < kLanes; ++i) extend_lane(mins[i], maxes[i], min, max);
  for (const T value : values) extend_lane(value, value, min, max);
}

template <typename T>
void extend(std::span<const T> values, T* pair) {
  T min = pair[0];
  T max = pair[1];
  if constexpr (std::is_same_v<T, StringRef>) {
    for (const StringRef& value : values) {
      if (value.ordered_prefix() <= min.ordered_prefix() && is_less(value, min)) min = value;
      if (value.ordered_prefix() >= max.ordered_prefix() && is_less(max, value)) max = value;
    }
  } else if constexpr (std::is_same_v<T, int64_t> || std::is_floating_point_v<T>) {
    extend_by_lanes(values, min, max);
  } else {
    for (const T value : values) {
      min = is_less(value, min) ? value : min;
      max = is_less(max, value) ? value : max;
    }
  }
  if constexpr (std::is_floating_point_v<T>) {
    min = min == 0 ? -T{0} : min;
    max = max == 0 ? T{0} : max;
  }
  pair[0] = min;
  pair[1] = max;
}

/// Text is cut after an ASCII character, so that it stays UTF-8.
bool is_cut_point(char c) { return static_cast<uint8_t>(c) < 0x7f; }

std::string shortened(std::string_view text) {
  text = text.substr(0, kLongestBound);
  return {text.begin(), std::find_if(text.rbegin(), text.rend(), is_cut_point).base()};
}

std::optional<StoredBounds> text_bounds(std::string_view min, std::string_view max, bool may_cut) {
  StoredBounds bounds{.is_min_exact = min.size() <= kLongestBound, .is_max_exact = max.size() <= kLongestBound};
  if (!may_cut && !(bounds.is_min_exact && bounds.is_max_exact)) return std::nullopt;
  bounds.min = bounds.is_min_exact ? std::string(min) : shortened(min);
  bounds.max = bounds.is_max_exact ? std::string(max) : shortened(max);
  if (bounds.is_max_exact) return bounds;
  if (bounds.max.empty()) return std::nullopt;
  ++bounds.max.back();
  return bounds;
}

}  // namespace

void Extremes::add(const Vector& values) {
  if (values.size() == 0 || leaf_->type == TypeId::kInterval) return;
  visit_storage(leaf_->type.storage(), [&]<typename T>() {
    if (!pair_) {
      pair_ = Vector::flat(leaf_->type, 2, *pool_);
      std::fill_n(pair_->mutable_values<T>(), 2, values.values<T>()[0]);
    }
    extend(std::span(values.values<T>(), values.size()), pair_->mutable_values<T>());
  });
}

void Extremes::add(const Extremes& other) {
  if (other.pair_) add(*other.pair_);
}

std::optional<StoredBounds> Extremes::bounds() const {
  if (!pair_) return std::nullopt;
  if (leaf_->physical == Physical::kByteArray) {
    return text_bounds(pair_->values<StringRef>()[0].view(), pair_->values<StringRef>()[1].view(),
                       leaf_->type != TypeId::kJson);
  }
  if (leaf_->type == TypeId::kFloat && std::isnan(pair_->values<float>()[1])) return std::nullopt;
  if (leaf_->type == TypeId::kDouble && std::isnan(pair_->values<double>()[1])) return std::nullopt;
  ByteArray plain(*pool_);
  append_plain(*leaf_, *pair_, plain);
  const uint8_t* middle = plain.begin() + leaf_->width;
  return StoredBounds{{std::as_const(plain).begin(), middle}, {middle, middle + leaf_->width}};
}

}  // namespace quern::parquet
