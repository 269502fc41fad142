// io/staged_files.h: local files that are written out of sight, and take their place only when all are complete.
//
// Until publish(), they lie in a hidden folder beside the target, under names that no reader's glob matches. So an
// error, a full disk or a kill leaves the old data whole. Failures throw kIo and name the path. Threads: one at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>

namespace quern {

/// What to do with the files that are already in a target folder.
enum class OldFiles : uint8_t {
  kRefuse,
  kReplaceSameNames,
  kReplaceFolders,  // In each folder that gets new files, the old ones of that format, however compressed, go.
  kKeep,
};

inline constexpr const char* kDefaultNamePattern = "data_{i}";

/// How files are added to a target folder.
struct FolderRules {
  std::string ending;  // Of the new files, such as ".csv.gz".
  OldFiles old_files = OldFiles::kRefuse;
  /// Whether a reader of the folder would take that old file along with the new ones.
  std::function<bool(const std::string& path)> has_same_format = [](const std::string&) { return false; };
  std::string name_pattern = kDefaultNamePattern;  // See io/folder_change.h.
};

class StagedFiles {
 public:
  /// Of files that no reader's glob matches.
  static constexpr const char* kHiddenEnding = ".part";

  /// The target is one file. A device or pipe, such as /dev/stdout, is written directly.
  explicit StagedFiles(const std::string& target);
  /// The target is a folder.
  StagedFiles(const std::string& target, FolderRules rules);
  StagedFiles(const StagedFiles&) = delete;
  /// Removes what was not published.
  ~StagedFiles();

  /// Starts the next file of a folder below the target.
  void start_file(const std::string& folder);
  /// To the folder's latest file.
  void append(const std::string& folder, std::span<const std::span<const uint8_t>> pieces);
  /// For a caller that writes the one file itself, after start_file(). Requires that staging() is not empty.
  std::string path_of_only_file() const { return staged_path(folders_.at(""), 0); }
  /// Another process may write a folder of files with kHiddenEnding in here, which count only once they are adopted.
  const std::string& staging() const { return staging_; }
  /// Takes over the files of such a folder, by its name, as the next ones of their folders below the target.
  void adopt(const std::string& name);
  void publish();
  /// Whether a device or pipe has been written to, which cannot be undone.
  bool has_written_directly() const { return device_ >= 0 && !folders_.empty(); }

 private:
  struct Folder {
    size_t number = 0;
    size_t num_files = 0;
  };

  void make_staging(const std::string& target);
  std::string staged_path(const Folder& folder, size_t file) const;
  void publish_folders() const;

  std::string target_;
  FolderRules rules_;  // Without an ending if the target is one file.
  std::string staging_;
  std::map<std::string, Folder> folders_;
  int device_ = -1;
};

}  // namespace quern
