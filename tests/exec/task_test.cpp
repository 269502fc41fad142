#include "quern/exec/task.h"

#include <gtest/gtest.h>

#include <numeric>
#include <thread>

#include "exec/batch_table.h"
#include "quern/plan/order_nodes.h"
#include "quern/plan/source_nodes.h"

namespace quern {
namespace {

constexpr size_t kRowsPerBatch = 10;
constexpr size_t kEndless = SIZE_MAX;

class TaskTest : public testing::Test {
 protected:
  /// 0, 1, 2... `on_read` sees the number of each batch.
  PlanPtr numbers(size_t num_batches, const std::function<void(size_t)>& on_read = {},
                  const Future& pending_read = {}) {
    const auto batch_at = [this, on_read](size_t number) {
      ++num_read;
      if (on_read) on_read(number);
      const MutableVectorPtr vector = Vector::flat(TypeId::kBigInt, kRowsPerBatch, *input_pool);
      std::iota(vector->mutable_values<int64_t>(), vector->mutable_values<int64_t>() + kRowsPerBatch,
                number * kRowsPerBatch);
      return Batch{kRowsPerBatch, {vector}};
    };
    return make_scan(std::make_shared<test::BatchTable>(std::vector<Field>{{"n", TypeId::kBigInt}}, num_batches,
                                                        batch_at, pending_read),
                     ids);
  }

  static PlanPtr sorted(const PlanPtr& input) { return make_sort(input, {{make_column(input->output[0])}}); }

  static void expect_numbers(Task& task, int64_t begin, int64_t end) {
    while (const std::optional<Batch> batch = task.next()) {
      for (size_t row = 0; row < batch->size; ++row) ASSERT_EQ(batch->columns[0]->value_at(row).as<int64_t>(), begin++);
    }
    EXPECT_EQ(begin, end);
  }

  static std::optional<ErrorCode> error_of(Task& task) {
    try {
      while (task.next()) {
      }
    } catch (const Error& error) {
      return error.code();
    }
    return std::nullopt;
  }

  void TearDown() override { EXPECT_EQ(pool->used_bytes(), 0); }

  MemoryPoolPtr input_pool = MemoryPool::make_root();
  MemoryPoolPtr pool = MemoryPool::make_root();
  Scheduler scheduler{4};
  ExecOptions options{.threads = 4, .batch_size = kRowsPerBatch, .morsel_size = kRowsPerBatch};
  ColumnIds ids;
  std::atomic<size_t> num_read{0};
};

TEST_F(TaskTest, KeepsTheOrderOfTheSource) {
  Task task(numbers(2000,
                    [](size_t number) {
                      if (number % 7 == 0) std::this_thread::yield();
                    }),
            options, scheduler, *pool);
  expect_numbers(task, 0, 2000 * kRowsPerBatch);
}

TEST_F(TaskTest, LimitStopsAnEndlessSource) {
  Task task(sorted(make_limit(numbers(kEndless), 25, 1013)), options, scheduler, *pool);
  expect_numbers(task, 1013, 1038);
}

TEST_F(TaskTest, ASlowConsumerHoldsTheSourceBack) {
  Task task(numbers(kEndless), options, scheduler, *pool);
  for (size_t taken = 0; taken < 300; ++taken) {
    ASSERT_TRUE(task.next());
    std::this_thread::yield();
    ASSERT_LT(num_read, taken + 40);
  }
}

TEST_F(TaskTest, APendingReadHoldsNoWorker) {
  Scheduler one_worker(1);
  const Promise read;
  Task waiting(numbers(3, {}, read.future()), options, one_worker, *pool);
  Task other(numbers(3), options, one_worker, *pool);
  expect_numbers(other, 0, 30);
  read.fulfil();
  expect_numbers(waiting, 0, 30);
}

TEST_F(TaskTest, AShortTaskGetsPastAnEndlessOne) {
  Task endless(make_limit(numbers(kEndless), 1, UINT64_MAX), options, scheduler, *pool);
  Task brief(numbers(3), options, scheduler, *pool);
  expect_numbers(brief, 0, 30);
}

TEST_F(TaskTest, CancelEndsRunningAndBlockedDrivers) {
  const Promise never;
  Task running(sorted(numbers(kEndless)), options, scheduler, *pool);
  Task blocked(numbers(3, {}, never.future()), options, scheduler, *pool);
  running.cancel();
  blocked.cancel();
  EXPECT_EQ(error_of(running), ErrorCode::kCancelled);
  EXPECT_EQ(error_of(blocked), ErrorCode::kCancelled);
}

TEST_F(TaskTest, AnErrorAtAnyMorselReachesTheConsumer) {
  for (size_t failing = 0; failing < 60; ++failing) {
    const PlanPtr scan = numbers(60, [failing](size_t number) {
      if (number == failing) fail(ErrorCode::kIo, "lost");
    });
    Task task(failing % 2 == 0 ? scan : sorted(scan), options, scheduler, *pool);
    EXPECT_EQ(error_of(task), ErrorCode::kIo);
  }
}

TEST_F(TaskTest, EveryMemoryLimitGivesTheAnswerOrACleanError) {
  size_t limit = 0;
  for (;; limit += 8 << 10) {
    pool->set_limit(limit);
    Task task(sorted(numbers(300)), options, scheduler, *pool);
    const std::optional<ErrorCode> error = error_of(task);
    if (!error) break;
    ASSERT_EQ(error, ErrorCode::kOutOfMemory);
  }
  EXPECT_GT(limit, 300 * kRowsPerBatch * sizeof(int64_t));
}

}  // namespace
}  // namespace quern
