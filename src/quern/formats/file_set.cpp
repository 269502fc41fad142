#include "quern/formats/file_set.h"

#include <algorithm>
#include <map>

#include "quern/base/ascii.h"
#include "quern/base/parse_whole.h"
#include "quern/expr/parse_text.h"
#include "quern/formats/files.h"
#include "quern/formats/utf8.h"
#include "quern/io/access_rules.h"
#include "quern/io/braces.h"
#include "quern/io/local_path.h"
#include "quern/io/percent.h"

namespace quern {
namespace {

constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

std::vector<std::string> files_in_folder(const FileSystem& file_system, const std::string& folder,
                                         std::string_view extension) {
  std::vector<std::string> paths = file_system.list_below(folder);
  const std::string root = (is_url(folder) ? folder : resolve_local_path(folder)) + (folder.ends_with('/') ? "" : "/");
  const std::string_view reader = FileReaders::function_for(std::string(extension));
  std::erase_if(paths, [&](const std::string& path) {
    const char* own = FileReaders::function_for(path);
    const std::string_view below = std::string_view(path).substr(std::min(root.size(), path.size()));
    const bool is_iceberg = below.starts_with("metadata/") && below.ends_with(".metadata.json");
    if (is_iceberg || below.starts_with("_delta_log/")) {
      fail(ErrorCode::kNotSupported,
           "\"{}\" is {} table, whose files may hold deleted rows. A glob reads them all the same",
           without_secrets(folder), is_iceberg ? "an Iceberg" : "a Delta");
    }
    // Spark and Hadoop keep the files of tasks that have not been committed there.
    return own == nullptr || own != reader || below.starts_with("_temporary/") ||
           below.find("/_temporary/") != std::string_view::npos;
  });
  return paths;
}

/// A leading dot would hide a folder. Stored names have ~ escaped, and OVERWRITE finds a folder by its name.
std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : percent_encode(text))
    escaped += c == '~' ? "%7E" : c == '.' && escaped.empty() ? "%2E" : std::string(1, c);
  return escaped;
}

/// Undoes %XX, unless that would give something other than text.
std::string unescape(std::string_view text) {
  const std::string plain = percent_decode(text);
  return is_utf8(plain) ? plain : std::string(text);
}

/// Of two folders with one key, the inner one counts.
std::map<std::string, std::string> partitions_of(std::string_view path) {
  std::map<std::string, std::string> partitions;
  for (size_t end = 0; (end = path.find('/')) != std::string_view::npos; path.remove_prefix(end + 1)) {
    const size_t equals = path.find('=');
    if (equals == 0 || equals >= end || !is_utf8(path.substr(0, end))) continue;
    partitions[unescape(path.substr(0, equals))] = unescape(path.substr(equals + 1, end - equals - 1));
  }
  return partitions;
}

std::optional<Value> parse_partition(const std::string& text, TypeId type) {
  if (text == kNullPartition) return Value::null(type);
  if (type == TypeId::kVarchar) return Value::varchar(text);
  const std::optional<int64_t> stored =
      type == TypeId::kDate ? std::optional<int64_t>(parse_date(text)) : parse_whole<int64_t>(text);
  if (!stored || !is_digit(text.back())) return std::nullopt;  // "infinity" stays text.
  const Value value = Value::from_integer(type, *stored);
  return value.to_string() == text ? std::optional(value) : std::nullopt;
}

PathColumn make_partition_column(const std::string& key, const std::vector<std::string>& texts, bool guesses_type) {
  for (const TypeId type : {TypeId::kBigInt, TypeId::kDate, TypeId::kVarchar}) {
    if (!guesses_type && type != TypeId::kVarchar) continue;
    PathColumn column{{key, type}};
    for (const std::string& text : texts) {
      std::optional<Value> value = parse_partition(text, type);
      if (!value) break;
      column.values.push_back(std::move(*value));
    }
    if (column.values.size() == texts.size()) return column;
  }
  QUERN_UNREACHABLE();
}

}  // namespace

std::vector<std::string> patterns_of(const Value& argument, std::string_view function) {
  std::vector<std::string> patterns;
  for (const Value& item :
       argument.type() == TypeId::kList ? std::span(argument.children()) : std::span(&argument, 1)) {
    if (item.is_null() || item.type() != TypeId::kVarchar) {
      fail(ErrorCode::kBinder, "{} takes a path or a list of paths, not {}", function, item.to_string());
    }
    patterns.push_back(item.bytes());
  }
  if (patterns.empty()) fail(ErrorCode::kBinder, "{} needs at least one path", function);
  return patterns;
}

std::vector<std::string> find_files(const FileSystem& file_system, const std::vector<std::string>& patterns,
                                    std::string_view extension) {
  file_system.advise_paths(patterns);
  std::vector<std::string> paths;
  const auto require_files = [](const std::vector<std::string>& found, const std::string& pattern) {
    if (found.empty()) fail(ErrorCode::kIo, "No files found that match \"{}\"", without_secrets(pattern));
  };
  const auto match = [&](const std::string& pattern) {
    std::vector<std::string> found =
        file_system.is_folder(pattern) ? files_in_folder(file_system, pattern, extension) : file_system.glob(pattern);
    if (!is_open_pattern(pattern)) require_files(found, pattern);
    return found;
  };
  for (const std::string& pattern : patterns) {
    const std::vector<std::string> found = match_with_braces(pattern, match);
    require_files(found, pattern);
    paths.insert(paths.end(), found.begin(), found.end());
  }
  return paths;
}

std::vector<std::string> settled_or_found_files(const FileSystem& file_system, const std::vector<std::string>& settled,
                                                const std::vector<std::string>& patterns, std::string_view extension) {
  const auto is_remote = [&](const std::string& path) { return file_system.is_remote(path); };
  if (!settled.empty() && std::ranges::none_of(settled, is_remote)) return settled;
  // A remote file is opened in the version that was last found, so it must be looked for even if its name is known.
  std::vector<std::string> found = find_files(file_system, patterns, extension);
  if (settled.empty()) return found;
  std::ranges::sort(found);
  for (const std::string& path : settled) {
    if (!std::ranges::binary_search(found, path))
      fail(ErrorCode::kIo, "Cannot open \"{}\": there is no such file", without_secrets(path));
  }
  return settled;
}

std::optional<std::vector<PathColumn>> hive_columns(const std::vector<std::string>& paths, bool guesses_types) {
  std::map<std::string, std::vector<std::string>> texts;
  for (const std::string& path : paths) {
    for (auto& [key, text] : partitions_of(path)) texts[key].push_back(std::move(text));
  }
  std::vector<PathColumn> columns;
  for (const auto& [key, values] : texts) {
    if (values.size() != paths.size()) return std::nullopt;
    columns.push_back(make_partition_column(key, values, guesses_types));
  }
  return columns;
}

std::string hive_folder(std::string_view key, const std::optional<std::string>& value) {
  if (value == kNullPartition)
    fail(ErrorCode::kInvalidInput, "The partition value {} would be read back as NULL", *value);
  return escape(key) + "=" + (value ? escape(*value) : std::string(kNullPartition));
}

}  // namespace quern
