#include "quern/session/engine.h"

#include "quern/functions/builtins.h"
#include "quern/session/engine_state.h"
#include "quern/session/machine.h"

namespace quern {

size_t default_memory_limit() { return available_memory() / 5 * 4; }

EngineState::EngineState() : scheduler_(std::make_shared<Scheduler>(available_cpus())) {
  pool->set_limit(default_memory_limit());
  register_builtins(functions);
}

std::shared_ptr<Scheduler> EngineState::scheduler() const {
  const std::lock_guard lock(scheduler_mutex_);
  return scheduler_;
}

void EngineState::set_threads(size_t count) {
  const std::lock_guard lock(scheduler_mutex_);
  if (count != scheduler_->num_workers()) scheduler_ = std::make_shared<Scheduler>(count);
}

Engine::Engine() : state_(std::make_shared<EngineState>()) {}

std::string_view Engine::version() { return QUERN_VERSION; }

}  // namespace quern
