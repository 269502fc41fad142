#include "quern/expr/time_zone.h"

#include <gtest/gtest.h>

#include <random>

#include "quern/vector/calendar.h"

namespace quern {
namespace {

TEST(TimeZone, RemembersOnlyWhatAFreshLookUpGives) {
  std::mt19937_64 random(1);
  for (const char* name : {"America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "Asia/Tokyo", "Etc/GMT+5"}) {
    const TimeZone fresh = TimeZone::named(name);
    const TimeZone used = TimeZone::named(name);
    int64_t time = 0;
    for (int step = 0; step < 20'000; ++step) {
      if (step % 2000 == 0) time = (static_cast<int64_t>(random() % 700) - 100) * 365 * kMicrosPerDay;
      time += static_cast<int64_t>(random() % 24) * 30 * kMicrosPerMinute;
      ASSERT_EQ(used.to_local(time), TimeZone(fresh).to_local(time)) << name << " at " << time;
      ASSERT_EQ(used.to_instant(time), TimeZone(fresh).to_instant(time)) << name << " at " << time;
    }
  }
}

TEST(TimeZone, NamesAreCaseBlindAndNeverPaths) {
  EXPECT_EQ(TimeZone::named("europe/PARIS").name(), "Europe/Paris");
  for (const char* name : {"", "Mars/Olympus", "/usr/share/zoneinfo/UTC", "../zoneinfo/UTC"}) {
    EXPECT_FALSE(TimeZone::find(name)) << name;
  }
}

}  // namespace
}  // namespace quern
