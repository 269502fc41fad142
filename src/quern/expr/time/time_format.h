// expr/time/time_format.h: a strftime format, compiled once, that writes and reads dates and times.
//
// Names are English. Reading is strict where a guess could change a value: %Y needs four digits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quern {

/// What a clock and a calendar on the wall show.
struct WallTime {
  int32_t days = 0;
  int64_t nanos = 0;                      // Since midnight.
  std::optional<int32_t> offset_seconds;  // East of UTC.
  std::string_view zone;
};

class TimeFormat {
 public:
  /// Throws kInvalidInput for an unknown specifier.
  explicit TimeFormat(std::string_view format);

  /// Whether the format has the specifier, such as 'z' for %z.
  bool has(char specifier) const;

  /// The room that write() needs.
  size_t max_size(std::string_view zone) const { return max_size_ + num_zones_ * zone.size(); }
  /// Returns the end of what it wrote.
  char* write(const WallTime& time, char* out) const;

  /// Nullopt unless all of the text fits and names a real day. Parts left out are those of 1900-01-01 00:00.
  /// The zone of the result points into `text`.
  std::optional<WallTime> read(std::string_view text) const;

 private:
  struct Item {
    char specifier = 0;  // 0 for one byte of literal text.
    char literal = 0;
    bool is_padded = true;
  };

  void compile(std::string_view format);

  std::vector<Item> items_;
  size_t max_size_ = 0;
  size_t num_zones_ = 0;
};

}  // namespace quern
