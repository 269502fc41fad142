#include "quern/session/connection_state.h"

#include "quern/exec/task.h"

namespace quern {

void RunningTasks::begin_statement() {
  const std::lock_guard lock(mutex_);
  is_cancelled_ = false;
  std::erase_if(tasks_, [](const std::weak_ptr<Task>& task) { return task.expired(); });
}

void RunningTasks::add(const std::shared_ptr<Task>& task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(task);
  if (is_cancelled_) task->cancel();
}

void RunningTasks::cancel() {
  const std::lock_guard lock(mutex_);
  is_cancelled_ = true;
  for (const std::weak_ptr<Task>& weak : tasks_) {
    if (const std::shared_ptr<Task> task = weak.lock()) task->cancel();
  }
}

}  // namespace quern
