#include "cli/destination.h"

#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "quern/io/local_path.h"
#include "quern/io/staged_files.h"

namespace quern::cli {
namespace {

/// Whether it is a file with something in it, over which another can be renamed. /dev/stderr may only lead to one.
bool has_text_to_keep(const std::string& given) {
  const std::string path = resolve_local_path(given);
  const std::string folder = path.substr(0, path.rfind('/') + 1) + '.';
  struct stat status {};
  return !path.starts_with("/dev/std") && !path.starts_with("/dev/fd/") && stat(path.c_str(), &status) == 0 &&
         S_ISREG(status.st_mode) && status.st_size > 0 && access(path.c_str(), W_OK) == 0 &&
         access(folder.c_str(), W_OK) == 0;
}

}  // namespace

void Destination::redirect(const std::string& path) {
  std::optional<Output> opened;
  if (path.empty()) opened.emplace();
  if (!opened && !has_text_to_keep(path)) opened.emplace(path);
  const std::optional<HeldFile> ended = std::exchange(held_, std::nullopt);
  if (!opened) held_ = {path};
  output_ = opened ? std::move(*opened) : Output([this](std::string_view text) { held_->new_text += text; }, {});
  if (ended && !ended->has_seen_error) Output(ended->path).write(ended->new_text);
}

void Destination::write_result(std::optional<std::string> path, const std::function<void(Output&)>& write) {
  const bool replaces_held = held_ && !path;
  if (replaces_held) path = held_->path;
  std::optional<StagedFiles> staged;
  std::optional<Output> only_now;
  if (path) {
    staged.emplace(*path).start_file("");
    only_now.emplace(staged->staging().empty() ? *path : staged->path_of_only_file(), *path);
    if (replaces_held) only_now->write(held_->new_text);
  }
  write(only_now ? *only_now : output_);
  if (staged) staged->publish();
  if (!replaces_held) return;
  output_ = std::move(*only_now);  // It stays open under its new name.
  held_.reset();
}

void Destination::note_error() {
  output_.text().clear();
  if (held_) held_->has_seen_error = true;
}

}  // namespace quern::cli
