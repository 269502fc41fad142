#include "quern/exec/phases.h"

#include <memory>
#include <utility>

namespace quern {

void Phases::add(std::function<Phase(const OperatorContext&)> make) {
  add_series([make = std::move(make), is_made = false](const OperatorContext& context) mutable {
    return std::exchange(is_made, true) ? std::nullopt : std::optional(make(context));
  });
}

void Phases::add_action(std::function<void(const OperatorContext&)> action) {
  add_series([action = std::move(action)](const OperatorContext& context) {
    action(context);
    return std::nullopt;
  });
}

void Phases::add_later(std::function<Phases(const OperatorContext&)> make) {
  add_series([make = std::move(make), later = std::shared_ptr<Phases>()](const OperatorContext& context) mutable {
    if (!later) later = std::make_shared<Phases>(make(context));
    return later->next(context);
  });
}

std::optional<Phase> Phases::next(const OperatorContext& context) {
  while (!queue_.empty()) {
    std::optional<Phase> phase = queue_.front()(context);
    if (!phase) queue_.pop_front();
    if (phase && phase->num_jobs > 0) return phase;
  }
  return std::nullopt;
}

bool Phases::step(const OperatorContext& context) {
  if (next_job_ == current_.num_jobs) {
    current_ = {};
    next_job_ = 0;
    std::optional<Phase> phase = next(context);
    if (!phase) return false;
    current_ = std::move(*phase);
  }
  current_.run(next_job_++, context);
  return true;
}

void Phases::run(const OperatorContext& context) {
  while (step(context)) context.check_cancelled();
}

}  // namespace quern
