// base/backoff.h: whether to try what costs a little and helps only on some data. After a failure, it rests.
#pragma once

#include <algorithm>
#include <cstddef>

namespace quern {

class Backoff {
 public:
  /// Rests are counted in turns, such as batches.
  explicit Backoff(size_t rest) : Backoff(rest, rest) {}
  /// Each failure in a row doubles the rest.
  Backoff(size_t shortest, size_t longest) : shortest_(shortest), longest_(longest) {}

  /// If it is not, these turns count as rest.
  bool is_due(size_t num_turns = 1) {
    if (left_ == 0) return true;
    left_ -= std::min(left_, num_turns);
    return false;
  }
  void note_failure() { left_ = latest_ = std::clamp(2 * latest_ + 1, shortest_, longest_); }
  void note_success() { left_ = latest_ = 0; }

 private:
  size_t shortest_;
  size_t longest_;
  size_t latest_ = 0;
  size_t left_ = 0;
};

}  // namespace quern
