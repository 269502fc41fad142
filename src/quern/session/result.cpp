#include "quern/session/result.h"

#include <utility>

#include "quern/exec/task.h"

namespace quern {

Result::Result(Kind kind, std::vector<Field> fields, std::shared_ptr<Task> task, UtcOffsetAt utc_offset_at)
    : kind_(kind), fields_(std::move(fields)), task_(std::move(task)), utc_offset_at_(std::move(utc_offset_at)) {}

std::optional<Batch> Result::next() {
  if (first_) return std::exchange(first_, std::nullopt);
  if (!task_) return std::nullopt;
  std::optional<Batch> batch = task_->next();
  if (!batch) task_.reset();  // Frees the query's memory now.
  return batch;
}

}  // namespace quern
