// base/future.h: a signal that fires once, by which a driver that cannot go on is put aside and woken.
//
// It carries no value: whoever is woken asks again. Threads: every method may be called from any thread.
#pragma once

#include <functional>
#include <memory>

namespace quern {

class Future {
 public:
  /// A future that is ready.
  Future() = default;

  bool is_ready() const;
  /// Runs `callback` once: now if ready, else on the thread that fulfils the promise. It must not throw.
  void on_ready(std::function<void()> callback) const;
  /// Blocks the thread. Never call it on a worker.
  void wait() const;

 private:
  friend class Promise;
  struct State;
  std::shared_ptr<State> state_;
};

/// Copies share one signal.
class Promise {
 public:
  Promise();

  Future future() const { return future_; }
  /// Later calls do nothing.
  void fulfil() const;

 private:
  Future future_;
};

}  // namespace quern
