#include "quern/session/copy_writer.h"

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <utility>

#include "quern/exec/scheduler.h"
#include "quern/session/engine_state.h"

namespace quern {

CopyWriter::CopyWriter(WritePlan plan, const ConnectionState& connection, std::optional<TaskPlace> place)
    : place_(std::move(place)),
      is_folder_(plan.is_folder()),
      scheduler_(connection.engine->scheduler()),
      pool_(connection.engine->pool->add_child("COPY")) {
  if (!place_) connection.engine->files->rules().require_with_links(plan.path);
  if (is_url(plan.path)) {
    FolderRules rules = std::exchange(plan.folder, {plan.folder.ending});
    if (!is_folder_) rules.ending.clear();
    if (place_) rules.old_files = OldFiles::kKeep;
    upload_.emplace(connection.engine->files->remote(), plan.path, std::move(rules));
    plan.path = upload_->local_path();
  } else if (place_) {
    const std::string target = std::exchange(plan.path, place_->shared + "/task-XXXXXX");
    if (::mkdtemp(plan.path.data()) == nullptr) {
      fail(ErrorCode::kIo, "A worker cannot write to \"{}\". Every node must see that folder, under the same path",
           target);
    }
    plan.folder = {StagedFiles::kHiddenEnding};
    task_folder_ = std::filesystem::path(plan.path).filename();
  }
  const auto submit = [this](std::function<void()> job) { scheduler_->submit(std::move(job), Priority::kLow); };
  files_.emplace(std::move(plan), submit, scheduler_->num_workers(), *pool_);
}

void CopyWriter::write(const Batch& batch) {
  files_->write(batch);
  num_rows_ += batch.size;
}

std::optional<std::string> CopyWriter::share() {
  if (!is_folder_) return std::nullopt;
  return upload_ ? upload_->share() : files_->staging();
}

CopyWriter::Receipt CopyWriter::hand_over() {
  files_->commit();
  if (!upload_) return {num_rows_, task_folder_};
  return {num_rows_, "", upload_->send(place_.value().shared, place_.value().task)};
}

void CopyWriter::adopt(const Receipt& receipt) {
  upload_ ? upload_->adopt(receipt.uploads) : files_->adopt(receipt.folder);
  num_rows_ += receipt.num_rows;
}

void CopyWriter::commit() {
  files_->commit();
  if (upload_) upload_->publish();
}

}  // namespace quern
