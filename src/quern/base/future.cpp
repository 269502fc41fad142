#include "quern/base/future.h"

#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

namespace quern {

struct Future::State {
  std::mutex mutex;
  std::condition_variable fired;
  bool ready = false;
  std::vector<std::function<void()>> callbacks;
};

bool Future::is_ready() const {
  if (!state_) return true;
  const std::lock_guard lock(state_->mutex);
  return state_->ready;
}

void Future::on_ready(std::function<void()> callback) const {
  if (state_) {
    const std::lock_guard lock(state_->mutex);
    if (!state_->ready) {
      state_->callbacks.push_back(std::move(callback));
      return;
    }
  }
  callback();
}

void Future::wait() const {
  if (!state_) return;
  std::unique_lock lock(state_->mutex);
  state_->fired.wait(lock, [this] { return state_->ready; });
}

Promise::Promise() { future_.state_ = std::make_shared<Future::State>(); }

void Promise::fulfil() const {
  const auto state = future_.state_;  // A callback may destroy this promise.
  std::vector<std::function<void()>> callbacks;
  {
    const std::lock_guard lock(state->mutex);
    state->ready = true;
    callbacks.swap(state->callbacks);
  }
  state->fired.notify_all();
  for (const auto& callback : callbacks) callback();
}

}  // namespace quern
