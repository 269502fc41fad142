// io/remote/remote_target.h: a file or folder in S3 that is written locally first, and uploaded when it is complete.
//
// Threads: one at a time.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "quern/io/remote/remote_files.h"
#include "quern/io/remote/s3_upload.h"
#include "quern/io/staged_files.h"

namespace quern::remote {

class RemoteTarget {
 public:
  /// For one file, the rules have no ending.
  RemoteTarget(const RemoteFiles& files, std::string url, FolderRules rules);
  RemoteTarget(const RemoteTarget&) = delete;
  ~RemoteTarget();

  /// Where the file or folder must be written.
  std::string local_path() const { return staging_ + "/target"; }
  void publish() const;

  /// Lets other processes write a folder, and returns the mark for the names of their files. Nullopt if the names
  /// follow a pattern, or decide which old files are replaced. Uploads with the mark that are not published end with
  /// this object.
  std::optional<std::string> share();
  /// In such a process, in place of publish(). Each writer has another number, but may run several times.
  std::vector<SentFile> send(const std::string& mark, size_t writer) const;
  /// These are published in place of the local files.
  void adopt(const std::vector<SentFile>& files) { adopted_.insert(adopted_.end(), files.begin(), files.end()); }

 private:
  std::map<std::string, size_t> count_local_files() const;

  const RemoteFiles& files_;
  std::string url_;
  FolderRules rules_;
  std::string staging_;
  std::string mark_;
  std::vector<SentFile> adopted_;
};

}  // namespace quern::remote
