#include "quern/session/engine.h"

#include <chrono>

#include "quern/functions/builtins.h"
#include "quern/session/engine_state.h"
#include "quern/session/machine.h"

namespace quern {

size_t default_memory_limit() { return available_memory() / 5 * 4; }

EngineState::EngineState(HostResources resources)
    : pool(MemoryPool::make_root(MemoryPool::kNoLimit, std::move(resources.allocator))),
      executor_(std::move(resources.executor)),
      scheduler_(make_scheduler(available_cpus())) {
  pool->set_limit(default_memory_limit());
  register_builtins(functions);
}

std::shared_ptr<Scheduler> EngineState::make_scheduler(size_t count) const {
  return executor_ ? std::make_shared<Scheduler>(count, executor_) : std::make_shared<Scheduler>(count);
}

std::shared_ptr<Scheduler> EngineState::scheduler() const {
  const std::lock_guard lock(scheduler_mutex_);
  return scheduler_;
}

void EngineState::set_threads(size_t count) {
  const std::lock_guard lock(scheduler_mutex_);
  if (count != scheduler_->num_workers()) scheduler_ = make_scheduler(count);
}

void EngineState::restart_after_fork() {
  // The old objects are abandoned: threads that no longer exist may hold the locks, and cannot be joined.
  const size_t count = scheduler_->num_workers();
  std::construct_at(&scheduler_, make_scheduler(count));
  std::construct_at(&scheduler_mutex_);
  std::construct_at(&write_mutex);
}

Engine::Engine() : Engine(HostResources()) {}

Engine::Engine(HostResources resources) : state_(std::make_shared<EngineState>(std::move(resources))) {}

MemoryPool& Engine::pool() const { return *state_->pool; }

void Engine::mount(const std::string& scheme, std::shared_ptr<const FileSystem> file_system) const {
  state_->files->mount(scheme, std::move(file_system));
}

std::shared_ptr<void> Engine::pause() const { return state_->scheduler()->hold(); }

void Engine::restart_after_fork() const { state_->restart_after_fork(); }

std::string_view Engine::version() { return QUERN_VERSION; }

}  // namespace quern
