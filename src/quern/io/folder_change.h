// io/folder_change.h: what new files in a target folder are called, and which old ones go. Paths are below the target.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "quern/io/staged_files.h"

namespace quern {

struct FolderChange {
  std::map<std::string, std::vector<std::string>> added;  // By folder.
  std::set<std::string> removed;
};

/// By the default pattern.
std::string data_file_name(size_t number, const std::string& ending);
/// Keeps the files of one writer apart from all others.
std::string random_name_part();

/// Throws kBinder unless it is a name for FILENAME_PATTERN, in which {i} is the file's number and {uuid} is random.
void check_name_pattern(const std::string& pattern);

/// Each folder is "" or ends in a slash. Throws kIo if rows that should be replaced would stay: under another layout,
/// or in the later files of a numbered series.
FolderChange plan_folder_change(const std::map<std::string, size_t>& num_files_by_folder,
                                const std::set<std::string>& old_paths, const FolderRules& rules);

}  // namespace quern
