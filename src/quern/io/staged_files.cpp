#include "quern/io/staged_files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "quern/base/error.h"
#include "quern/base/text.h"
#include "quern/io/byte_stream.h"
#include "quern/io/folder_change.h"
#include "quern/io/local_path.h"

namespace quern {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const std::string& path, int error) {
  fail(ErrorCode::kIo, "Cannot write \"{}\": {}", path, std::generic_category().message(error));
}

template <typename Action>
void on_behalf_of(const std::string& target, Action&& action) {
  try {
    action();
  } catch (const fs::filesystem_error& error) {
    fail_to_write(target, error.code().value());
  }
}

/// Returns errno, or 0.
int write_all(int descriptor, std::span<const std::span<const uint8_t>> pieces) {
  std::vector<iovec> vectors;
  for (const std::span<const uint8_t> piece : pieces) {
    if (!piece.empty()) vectors.push_back({const_cast<uint8_t*>(piece.data()), piece.size()});
  }
  for (std::span<iovec> left = vectors; !left.empty();) {
    const ssize_t result = ::writev(descriptor, left.data(), static_cast<int>(std::min<size_t>(left.size(), IOV_MAX)));
    if (result < 0 && errno != EINTR) return errno;
    size_t count = std::max<ssize_t>(result, 0);
    for (; !left.empty() && left[0].iov_len <= count; left = left.subspan(1)) count -= left[0].iov_len;
    if (count > 0) left[0] = {static_cast<char*>(left[0].iov_base) + count, left[0].iov_len - count};
  }
  return 0;
}

/// On ext4, a write into blocks that are already set aside takes a third less time. A failure is left to the write.
void set_aside_blocks(int descriptor, std::span<const std::span<const uint8_t>> pieces) {
  constexpr off_t kLeastBytes = 256 << 10;
  off_t num_bytes = 0;
  for (const std::span<const uint8_t> piece : pieces) num_bytes += std::ssize(piece);
  struct statfs system {};
  if (num_bytes < kLeastBytes || ::fstatfs(descriptor, &system) != 0 || system.f_type != EXT4_SUPER_MAGIC) return;
  ::fallocate(descriptor, FALLOC_FL_KEEP_SIZE, ::lseek(descriptor, 0, SEEK_END), num_bytes);
}

/// Of whole megabytes only, so that the page that the next write goes on with is not written twice.
void start_flushing(int descriptor) {
  constexpr off_t kStep = 1 << 20;
  const off_t end = ::lseek(descriptor, 0, SEEK_END) / kStep * kStep;
  if (end > 0) ::sync_file_range(descriptor, 0, end, SYNC_FILE_RANGE_WRITE);
}

void flush_to_disk(const std::string& path, const std::string& target) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // EINVAL is from a file system that has no such step.
  const int error = descriptor < 0 || (::fsync(descriptor) != 0 && errno != EINVAL) ? errno : 0;
  if (descriptor >= 0) ::close(descriptor);
  if (error != 0) fail_to_write(target, error);
}

/// Each flush waits for the disk, and those that wait at the same time share its work.
void flush_all_to_disk(const std::vector<std::string>& paths, const std::string& target) {
  constexpr size_t kMostThreads = 8;
  std::vector<std::future<void>> flushes;
  for (size_t first = 0; first < std::min(paths.size(), kMostThreads); ++first) {
    flushes.push_back(std::async([&, first] {
      for (size_t i = first; i < paths.size(); i += kMostThreads) flush_to_disk(paths[i], target);
    }));
  }
  for (std::future<void>& flush : flushes) flush.get();
}

}  // namespace

StagedFiles::StagedFiles(const std::string& target) {
  const std::string path = resolve_local_path(target);
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_directory(status) || path.ends_with('/')) fail_to_write(target, EISDIR);
  if (path == "/dev/stdout" || path == "/dev/stderr" || is_pipe_path(path) || fs::is_other(status)) {
    target_ = target;
    device_ = path == "/dev/stdout" ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (device_ < 0) fail_to_write(target, errno);
    return;
  }
  if (fs::exists(status) && ::access(path.c_str(), W_OK) != 0) fail_to_write(target, errno);
  make_staging(path);
}

StagedFiles::StagedFiles(const std::string& target, FolderRules rules) : rules_(std::move(rules)) {
  const std::string path = resolve_local_path(target);
  on_behalf_of(target, [&] {
    if (!fs::exists(path)) return;
    if (!fs::is_directory(path)) fail_to_write(target, ENOTDIR);
    if (rules_.old_files == OldFiles::kRefuse && !fs::is_empty(path))
      fail(ErrorCode::kIo, "The folder \"{}\" is not empty. Say OVERWRITE or APPEND", target);
  });
  make_staging(path);
}

StagedFiles::~StagedFiles() {
  std::error_code ignored;
  if (!staging_.empty()) fs::remove_all(staging_, ignored);
  if (device_ >= 0) ::close(device_);
}

void StagedFiles::make_staging(const std::string& target) {
  on_behalf_of(target, [&] {
    const fs::path path = fs::weakly_canonical(fs::absolute(target));  // So that a link stays a link.
    // The nearest folder that exists is on the target's file system, and nothing else is made before publishing.
    fs::path home = path;
    while (!fs::is_directory(home)) home = home.parent_path();
    std::string staging = home / ".quern-XXXXXX";
    if (::mkdtemp(staging.data()) == nullptr) fail_to_write(target, errno);
    staging_ = staging;
    target_ = path;
  });
}

std::string StagedFiles::staged_path(const Folder& folder, size_t file) const {
  return fmt::format("{}/{}-{}{}", staging_, folder.number, file, kHiddenEnding);
}

void StagedFiles::start_file(const std::string& folder) {
  ++folders_.try_emplace(folder, Folder{folders_.size()}).first->second.num_files;
  append(folder, {});
}

// A file is open only while it is written to, so that thousands of partitions need no more descriptors than one.
void StagedFiles::append(const std::string& folder, std::span<const std::span<const uint8_t>> pieces) {
  const Folder& files = folders_.at(folder);
  const int descriptor = device_ >= 0 ? device_
                                      : ::open(staged_path(files, files.num_files - 1).c_str(),
                                               O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_to_write(target_, errno);
  if (descriptor != device_) set_aside_blocks(descriptor, pieces);
  int error = write_all(descriptor, pieces);
  // publish() waits for the disk before it replaces a file, so the disk may as well start now.
  if (descriptor != device_ && rules_.ending.empty() && ::access(target_.c_str(), F_OK) == 0)
    start_flushing(descriptor);
  if (descriptor != device_ && ::close(descriptor) != 0 && error == 0) error = errno;
  if (error != 0) fail_to_write(target_, error);
}

void StagedFiles::adopt(const std::string& name) {
  on_behalf_of(target_, [&] {
    const std::string root = fmt::format("{}/{}/", staging_, name);
    std::set<std::pair<size_t, std::string>> paths;  // By length first, so that data_9 comes before data_10.
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
      if (entry.is_regular_file()) paths.emplace(entry.path().native().size(), entry.path());
    }
    for (const auto& [length, path] : paths) {
      const std::string folder = path.substr(root.size(), path.rfind('/') + 1 - root.size());
      Folder& files = folders_.try_emplace(folder, Folder{folders_.size()}).first->second;
      fs::rename(path, staged_path(files, files.num_files++));
    }
  });
}

void StagedFiles::publish() {
  if (device_ >= 0) return;
  on_behalf_of(target_, [&] {
    if (rules_.ending.empty()) {
      const std::string staged = staged_path(folders_.at(""), 0);
      if (fs::exists(target_)) {
        flush_to_disk(staged, target_);  // Or a power cut could keep the rename, but not the bytes.
        fs::permissions(staged, fs::status(target_).permissions());
      }
      fs::create_directories(fs::path(target_).parent_path());
      fs::rename(staged, target_);
      return;
    }
    publish_folders();
  });
}

void StagedFiles::publish_folders() const {
  const std::string root = target_.ends_with('/') ? target_ : target_ + '/';
  std::map<std::string, size_t> num_files;
  for (const auto& [name, folder] : folders_) num_files[name] = folder.num_files;
  std::set<std::string> old_paths;
  const auto add_files_below = [&](const std::string& folder) {
    for (const std::string& path : make_local_file_system()->list_below(root + folder))
      old_paths.insert(path.substr(root.size()));
  };
  if (rules_.old_files == OldFiles::kReplaceFolders) add_files_below("");
  for (const auto& [name, folder] : folders_) add_files_below(name);  // It may be a link, which the above passes over.
  const FolderChange change = plan_folder_change(num_files, old_paths, rules_);

  // A removal or a rename may reach the disk before the new bytes do, and a power cut would then leave neither.
  std::vector<std::string> replacing;
  for (const auto& [name, paths] : change.added) {
    for (size_t file = 0; file < paths.size(); ++file) {
      if (!change.removed.empty() || old_paths.contains(paths[file]))
        replacing.push_back(staged_path(folders_.at(name), file));
    }
  }
  flush_all_to_disk(replacing, target_);
  // Folders come first, since making one is what can still fail.
  fs::create_directories(root);
  for (const auto& [name, folder] : folders_) fs::create_directories(root + name);
  std::map<std::string, std::string> new_by_lower_case;
  for (const auto& [name, paths] : change.added) {
    for (size_t file = 0; file < paths.size(); ++file) {
      fs::rename(staged_path(folders_.at(name), file), root + paths[file]);
      new_by_lower_case[ascii_lower(paths[file])] = paths[file];
    }
  }
  for (const std::string& path : change.removed) {
    // On a file system that ignores case, the old name may now be that of a new file.
    const auto twin = new_by_lower_case.find(ascii_lower(path));
    if (twin == new_by_lower_case.end() || !fs::equivalent(root + path, root + twin->second)) fs::remove(root + path);
  }
}

}  // namespace quern
