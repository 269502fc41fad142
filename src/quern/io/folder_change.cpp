#include "quern/io/folder_change.h"

#include <random>

#include "quern/base/error.h"
#include "quern/base/uuid.h"
#include "quern/io/percent.h"

namespace quern {
namespace {

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

/// Whether an old folder that is not written holds rows of one that is: spelled otherwise, or partitioned more or less.
bool overlaps(const std::string& old_folder, const std::set<std::string>& written) {
  const auto below = written.lower_bound(old_folder);
  if (below != written.end() && below->starts_with(old_folder)) return true;
  for (std::string folder = old_folder; !folder.empty();) {
    const std::string parent = folder_of(folder.substr(0, folder.size() - 1));
    if (folder.find('=', parent.size()) == std::string::npos) return false;
    if (written.contains(parent)) return true;
    folder = parent;
  }
  return false;
}

uint64_t random_word() {
  std::random_device device;
  return uint64_t{device()} << 32 | device();
}

std::string new_uuid(bool has_time) {
  std::string text =
      fmt::format("{:032x}", (has_time ? uuid::version_7 : uuid::version_4)(random_word(), random_word()));
  for (const size_t place : {8, 13, 18, 23}) text.insert(place, 1, '-');
  return text;
}

/// A pattern with nothing to fill in gets the number at its end.
std::string fill_in(std::string pattern, size_t number) {
  if (pattern.find('{') == std::string::npos) pattern += "{i}";
  for (const std::string_view mark : {"{i}", "{uuid}", "{uuidv4}", "{uuidv7}"}) {
    for (size_t at = 0; (at = pattern.find(mark, at)) != std::string::npos;)
      pattern.replace(at, mark.size(), mark == "{i}" ? std::to_string(number) : new_uuid(mark == "{uuidv7}"));
  }
  return pattern;
}

}  // namespace

void check_name_pattern(const std::string& pattern) {
  constexpr size_t kLongestName = 255;
  if (pattern.empty() || pattern.size() > kLongestName || pattern.starts_with('.') ||
      fill_in(pattern, 0).find_first_of(std::string_view("/{}\0", 4)) != std::string::npos) {
    fail(ErrorCode::kBinder,
         "FILENAME_PATTERN is a short name without a slash or a leading dot, and may hold {{i}}, {{uuid}} and "
         "{{uuidv7}}");
  }
}

std::string data_file_name(size_t number, const std::string& ending) {
  return fill_in(kDefaultNamePattern, number) + ending;
}

std::string random_name_part() { return fmt::format("_{:016x}", random_word()); }

FolderChange plan_folder_change(const std::map<std::string, size_t>& num_files_by_folder,
                                const std::set<std::string>& old_paths, const FolderRules& rules) {
  const auto& [ending, old_files, has_same_format, name_pattern] = rules;
  std::set<std::string> written;
  for (const auto& [folder, count] : num_files_by_folder) written.insert(percent_decode(folder));
  FolderChange change;
  std::map<std::string, size_t> num_old;
  for (const std::string& path : old_paths) {
    if (!has_same_format(path)) continue;
    const std::string folder = folder_of(path);
    ++num_old[folder];
    if (old_files != OldFiles::kReplaceFolders) continue;
    if (num_files_by_folder.contains(folder)) {
      change.removed.insert(path);
    } else if (overlaps(percent_decode(folder), written)) {
      fail(ErrorCode::kIo, "OVERWRITE would leave old rows in \"{}\", which is partitioned otherwise. Remove it first",
           path);
    }
  }
  // Writers that append at the same time see the same old files, so their names must differ by chance.
  const bool appends = old_files == OldFiles::kKeep;
  const std::string tail =
      appends && name_pattern.find("{uuid") == std::string::npos ? random_name_part() + ending : ending;
  for (const auto& [folder, count] : num_files_by_folder) {
    const auto path_of = [&, prefix = folder](size_t number) {
      return prefix + fill_in(rules.name_pattern, number) + tail;
    };
    for (size_t file = 0; file < count; ++file) {
      const std::string& path = change.added[folder].emplace_back(path_of(file + (appends ? num_old[folder] : 0)));
      change.removed.erase(path);
      if (old_files == OldFiles::kReplaceSameNames && old_paths.contains(path) && old_paths.contains(path_of(count))) {
        fail(ErrorCode::kIo,
             "OVERWRITE_OR_IGNORE would replace \"{}\" but leave old rows in \"{}\". Say OVERWRITE or APPEND", path,
             path_of(count));
      }
    }
  }
  return change;
}

}  // namespace quern
