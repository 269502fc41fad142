// io/file_system.h: finds and reads files. Failures throw kIo and name the path.
//
// Threads: every method may be called from any thread.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace quern {

/// Equal infos stand for equal contents.
struct FileInfo {
  std::string path;
  uint64_t size = 0;
  int64_t modified_nanos = 0;
  uint64_t identity = 0;  ///< Changes when another file takes the path, as an inode number does.

  bool operator==(const FileInfo&) const = default;
};

class File {
 public:
  virtual ~File() = default;
  /// As it was when the file was opened.
  virtual const FileInfo& info() const = 0;
  /// Fills all of `bytes`, or throws.
  virtual void read_at(uint64_t offset, std::span<uint8_t> bytes) const = 0;
};

class FileSystem {
 public:
  virtual ~FileSystem() = default;
  virtual std::unique_ptr<File> open(const std::string& path) const = 0;
  virtual bool is_folder(const std::string& path) const = 0;
  /// The files that match, by name; perhaps none. `*`, `?` and `[...]` match within a name, and `**` any number of
  /// folders. None of them matches a leading dot. A file whose path is the very pattern is the only match.
  virtual std::vector<std::string> glob(const std::string& pattern) const = 0;
  /// The files in a folder and in those below it, by name, except for hidden ones.
  virtual std::vector<std::string> list_below(const std::string& folder) const = 0;
};

std::shared_ptr<const FileSystem> make_local_file_system();

}  // namespace quern
