// expr/time_zone.h: converts between instants and the wall clock of an IANA zone, from the system's zone files.
//
// All times are finite microseconds since 1970. Threads: one at a time, since it remembers the last stretch without a
// change of offset; copies are cheap and independent.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "quern/vector/value_text.h"

namespace quern {

class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;
  /// Names are case-blind. Nullopt for an unknown one.
  static std::optional<TimeZone> find(std::string_view name);
  /// Throws kInvalidInput, with a near name, for an unknown one.
  static TimeZone named(std::string_view name);

  /// As the zone database spells it.
  const std::string& name() const { return name_; }
  bool is_utc() const { return rules_ == nullptr; }

  /// Seconds east of UTC.
  int32_t offset_at(int64_t instant) const {
    if (instant < stretch_begin_ || instant >= stretch_end_) look_up(instant);
    return offset_;
  }
  /// Such as "CEST".
  std::string abbreviation_at(int64_t instant) const;
  /// Both give nullopt if the result is out of range, and leave the infinities as they are.
  std::optional<int64_t> to_local(int64_t instant) const;
  /// A skipped wall time moves forward, and a repeated one is the later instant.
  std::optional<int64_t> to_instant(int64_t local) const;

  /// For append_text. It holds a copy, so it too is for one thread.
  UtcOffsetAt offset_function() const;

 private:
  struct Rules;
  void look_up(int64_t instant) const;

  std::shared_ptr<const Rules> rules_;
  std::string name_ = "UTC";
  mutable int64_t stretch_begin_ = 0;
  mutable int64_t stretch_end_ = 0;
  mutable int32_t offset_ = 0;
};

}  // namespace quern
