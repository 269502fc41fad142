// expr/time/day_cache.h: remembers a function of the day, since a column has far fewer days than rows.
//
// Each day has one place, which it shares with those 45 years away. It stays tiny for the first rows.
#pragma once

#include <cstdint>
#include <vector>

namespace quern {

template <typename T>
class DayCache {
 public:
  /// compute(day) must be the same function on each call.
  template <typename Compute>
  [[gnu::always_inline]] T get(int32_t day, const Compute& compute) {
    const Entry& entry = entries_[static_cast<uint32_t>(day) & mask_];
    if (entry.day == day) [[likely]]
      return entry.value;
    return remember(day, compute(day));
  }

 private:
  static constexpr uint32_t kSize = 1 << 14;
  static constexpr uint32_t kMissesBeforeGrowing = 2048;

  struct Entry {
    int32_t day = 0;
    T value{};
  };

  /// Each entry starts with a day that does not belong there.
  static std::vector<Entry> empty_entries(size_t size) {
    std::vector<Entry> entries(size);
    entries[0].day = 1;
    return entries;
  }

  [[gnu::noinline]] T remember(int32_t day, T value) {
    if (mask_ < kSize - 1 && ++num_misses_ > kMissesBeforeGrowing) {
      entries_ = empty_entries(kSize);
      mask_ = kSize - 1;
    }
    entries_[static_cast<uint32_t>(day) & mask_] = {day, value};
    return value;
  }

  std::vector<Entry> entries_ = empty_entries(2);
  uint32_t mask_ = 1;
  uint32_t num_misses_ = 0;
};

}  // namespace quern
