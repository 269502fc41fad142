#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <future>

#include "quern/exec/scheduler.h"

namespace quern {
namespace {

TEST(Scheduler, RunsOnlyUrgentJobsWhileEveryWorkerIsStuck) {
  std::promise<void> begun, released, urgent_ran;
  std::atomic<bool> has_other_run = false;
  {
    Scheduler scheduler(1);
    const auto long_step = [&] {
      begun.set_value();
      released.get_future().wait();
    };
    scheduler.submit(long_step, Priority::kLow);
    begun.get_future().wait();
    scheduler.submit([&] { has_other_run = true; }, Priority::kLow);
    scheduler.submit([&] { urgent_ran.set_value(); }, Priority::kHigh);
    EXPECT_EQ(urgent_ran.get_future().wait_for(std::chrono::seconds(30)), std::future_status::ready);
    EXPECT_FALSE(has_other_run);
    released.set_value();
  }
  EXPECT_TRUE(has_other_run);
}

TEST(Scheduler, KeepsAWorkerThatWakesForAJobWhichAnotherTakes) {
  constexpr size_t kWorkers = 4;
  std::atomic<int> num_left = 1'000'000;
  std::promise<void> relay_ended, all_arrived;
  std::atomic<size_t> num_arrived = 0;
  std::promise<void> released;
  std::function<void()> relay;
  Scheduler scheduler(kWorkers);
  relay = [&] { --num_left > 0 ? scheduler.submit([&] { relay(); }, Priority::kLow) : relay_ended.set_value(); };
  relay();
  relay_ended.get_future().wait();

  const auto arrive = [&, until = released.get_future().share()] {
    if (++num_arrived == kWorkers) all_arrived.set_value();
    until.wait();
  };
  for (size_t i = 0; i < kWorkers; ++i) scheduler.submit(arrive, Priority::kLow);
  EXPECT_EQ(all_arrived.get_future().wait_for(std::chrono::seconds(10)), std::future_status::ready);
  released.set_value();
}

}  // namespace
}  // namespace quern
