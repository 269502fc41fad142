#include "quern/exec/scheduler.h"

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "quern/base/error.h"
#include "quern/base/future.h"

namespace quern {

class Scheduler::Workers {
 public:
  explicit Workers(size_t count) : queues_(count) { QUERN_CHECK(count > 0); }

  ~Workers() {
    std::unique_lock lock(mutex_);
    is_stopping_ = true;
    wake_.notify_all();
    wake_spare_.notify_one();
    lock.unlock();
    for (std::thread& thread : threads_) thread.join();
    if (spare_.joinable()) spare_.join();
    work(0);  // What the spare's last job submitted.
  }

  size_t count() const { return queues_.size(); }
  bool has_waiting_jobs() const { return num_waiting_.load(std::memory_order_relaxed) > 0; }

  /// Waits until the deadline for a job that the spare thread has begun.
  void hold_spare(const Future& until, std::chrono::steady_clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    holds_.push_back(until);
    spare_rests_.wait_until(lock, deadline, [this] { return !is_spare_busy_; });
  }

  void submit(std::function<void()> job, Priority priority) {
    Queue& queue = queues_[next_queue_.fetch_add(1, std::memory_order_relaxed) % count()];
    const std::lock_guard lock(mutex_);
    if (num_waiting_ >= num_parked_ && !is_stopping_) {
      if (threads_.size() < count()) {
        threads_.emplace_back([this, worker = threads_.size()] { work(worker); });
      } else if (priority == Priority::kHigh) {
        alert_spare();
      }
    }
    {
      const std::lock_guard queue_lock(queue.mutex);
      queue.jobs[static_cast<size_t>(priority)].push_back(std::move(job));
      ++num_waiting_;
    }
    wake_.notify_one();
  }

 private:
  struct alignas(64) Queue {
    std::mutex mutex;
    std::array<std::deque<std::function<void()>>, 2> jobs;  // By priority.
  };

  std::function<void()> take(size_t worker, Priority priority) {
    for (size_t i = 0; i < count(); ++i) {
      Queue& queue = queues_[(worker + i) % count()];
      const std::lock_guard lock(queue.mutex);
      auto& jobs = queue.jobs[static_cast<size_t>(priority)];
      if (jobs.empty()) continue;
      std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      --num_waiting_;
      return job;
    }
    return nullptr;
  }

  void work(size_t worker) {
    constexpr size_t kTurnsPerLowTurn = 8;  // So that a stream of short queries cannot starve a long one.
    for (size_t turn = 1;; ++turn) {
      const bool is_low_turn = turn % kTurnsPerLowTurn == 0;
      std::function<void()> job = take(worker, is_low_turn ? Priority::kLow : Priority::kHigh);
      if (!job) job = take(worker, is_low_turn ? Priority::kHigh : Priority::kLow);
      if (job) {
        num_turns_.fetch_add(1, std::memory_order_relaxed);
        job();
      } else if (!park()) {
        return;
      }
    }
  }

  /// Requires the mutex.
  void alert_spare() {
    if (!spare_.joinable()) spare_ = std::thread([this] { stand_by(); });
    if (!std::exchange(is_spare_alert_, true)) wake_spare_.notify_one();
  }

  /// Requires the mutex.
  bool is_held() {
    std::erase_if(holds_, std::mem_fn(&Future::is_ready));
    return !holds_.empty();
  }

  /// Runs urgent jobs for as long as every worker is inside one long step.
  void stand_by() {
    constexpr auto kLongStep = std::chrono::milliseconds(2);
    std::unique_lock lock(mutex_);
    while (true) {
      wake_spare_.wait(lock, [this] { return is_spare_alert_ || is_stopping_; });
      const size_t turns = num_turns_;
      if (wake_spare_.wait_for(lock, kLongStep, [this] { return is_stopping_; })) return;
      is_spare_alert_ = num_turns_ != turns && num_waiting_ > 0;  // The workers may have got stuck since.
      while (num_turns_ == turns && !is_held()) {
        std::function<void()> job = take(0, Priority::kHigh);
        if (!job) break;
        is_spare_busy_ = true;
        lock.unlock();
        std::exchange(job, nullptr)();
        lock.lock();
        is_spare_busy_ = false;
        spare_rests_.notify_all();
      }
    }
  }

  /// False when the worker should end.
  bool park() {
    std::unique_lock lock(mutex_);
    ++num_parked_;
    wake_.wait(lock, [this] { return num_waiting_ > 0 || is_stopping_; });
    --num_parked_;
    return !is_stopping_ || num_waiting_ > 0;  // Jobs are taken without the mutex, so the count may be zero again.
  }

  std::vector<Queue> queues_;
  std::atomic<size_t> next_queue_{0};
  std::atomic<size_t> num_waiting_{0};
  std::atomic<size_t> num_turns_{0};  // Jobs that the workers have begun.

  std::mutex mutex_;  // Taken before a queue's.
  std::condition_variable wake_;
  std::vector<std::thread> threads_;
  size_t num_parked_ = 0;
  bool is_stopping_ = false;
  std::condition_variable wake_spare_;
  std::condition_variable spare_rests_;
  std::thread spare_;
  std::vector<Future> holds_;  // Of the spare, each until it is ready.
  bool is_spare_alert_ = false;
  bool is_spare_busy_ = false;
};

/// The jobs that are with the host's executor.
class Scheduler::Guests {
 public:
  explicit Guests(Executor executor) : executor_(std::move(executor)) {}

  ~Guests() {
    std::unique_lock lock(mutex_);
    all_ended_.wait(lock, [this] { return num_open_ == 0; });
  }

  void submit(std::function<void()> job, Priority priority) {
    count(2);  // The job may end, and its task with it, before the executor returns.
    const auto run = [this, held = std::make_shared<std::function<void()>>(std::move(job))] {
      std::exchange(*held, nullptr)();
      count(-1);
    };
    executor_(run, priority);
    count(-1);
  }

 private:
  void count(int change) {
    const std::lock_guard lock(mutex_);
    num_open_ += change;
    if (num_open_ == 0) all_ended_.notify_all();
  }

  Executor executor_;
  std::mutex mutex_;
  std::condition_variable all_ended_;
  int64_t num_open_ = 0;
};

Scheduler::Scheduler(size_t num_workers)
    : num_workers_(num_workers), workers_(std::make_unique<Workers>(num_workers)) {}

Scheduler::Scheduler(size_t num_workers, Executor executor)
    : num_workers_(num_workers), guests_(std::make_unique<Guests>(std::move(executor))) {
  QUERN_CHECK(num_workers > 0);
}

Scheduler::~Scheduler() = default;

size_t Scheduler::num_workers() const { return num_workers_; }

void Scheduler::submit(std::function<void()> job, Priority priority) {
  workers_ ? workers_->submit(std::move(job), priority) : guests_->submit(std::move(job), priority);
}

// The host may have work of its own.
bool Scheduler::has_waiting_jobs() const { return !workers_ || workers_->has_waiting_jobs(); }

std::shared_ptr<void> Scheduler::hold() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  const Promise resumed;
  std::shared_ptr<void> guard(nullptr, [resumed](void*) { resumed.fulfil(); });
  if (workers_) workers_->hold_spare(resumed.future(), deadline);
  std::vector<std::future<void>> arrivals;
  for (size_t i = 0; i < num_workers_; ++i) {
    const auto arrived = std::make_shared<std::promise<void>>();
    arrivals.push_back(arrived->get_future());
    const auto wait = [arrived, until = resumed.future()] {
      arrived->set_value();
      until.wait();
    };
    submit(wait, Priority::kHigh);
  }
  for (const std::future<void>& arrival : arrivals) arrival.wait_until(deadline);
  return guard;
}

}  // namespace quern
