#include "quern/formats/write/write_options.h"

#include <algorithm>
#include <utility>

#include "quern/base/byte_size.h"
#include "quern/base/join_text.h"
#include "quern/base/text.h"
#include "quern/formats/endings.h"
#include "quern/formats/format.h"
#include "quern/formats/named_options.h"
#include "quern/io/folder_change.h"

namespace quern {
namespace {

std::vector<std::string> known_options(const FormatDefinition& format) {
  // USE_TMP_FILE and PRESERVE_ORDER ask for what always holds.
  std::vector<std::string> known = {"append",
                                    "compression",
                                    "file_size_bytes",
                                    "filename_pattern",
                                    "format",
                                    "overwrite",
                                    "overwrite_or_ignore",
                                    "partition_by",
                                    "per_thread_output",
                                    "preserve_order",
                                    "row_groups_per_file",
                                    "use_tmp_file",
                                    "write_partition_columns"};
  known.insert(known.end(), format.write_options.begin(), format.write_options.end());
  return known;
}

Codec pick_codec(const std::string& path, const FormatDefinition& format, const NamedOptions& options) {
  const std::string usual = format.default_codec != nullptr ? format.default_codec : compression_by_ending(path);
  const std::string name = ascii_lower(options.text({"compression", "codec"}).value_or(usual));
  if (name == "none" || name == "uncompressed") return Codec::kNone;
  std::vector<std::string_view> choices = {"none"};
  for (const auto& [choice, codec] : format.codecs) {
    if (choice == name) return codec;
    choices.push_back(choice);
  }
  fail(ErrorCode::kBinder, "For {}, COMPRESSION is {}, not {}", format.name, join_choices(choices), name);
}

void pick_columns(const NamedOptions& options, WritePlan& plan) {
  const auto is_partition = [&](size_t column) {
    return std::count(plan.partition_columns.begin(), plan.partition_columns.end(), column) > 0;
  };
  for (const std::string& name : options.texts({"partition_by"})) {
    const size_t column = find_named_column(name, plan.fields, "PARTITION_BY");
    if (!is_partition(column)) plan.partition_columns.push_back(column);
  }
  for (size_t column = 0; column < plan.fields.size(); ++column) {
    if (!is_partition(column) || options.flag("write_partition_columns").value_or(false))
      plan.stored_columns.push_back(column);
  }
  if (plan.stored_columns.empty())
    fail(ErrorCode::kBinder, "PARTITION_BY leaves no column to write. Add WRITE_PARTITION_COLUMNS");
}

void pick_files(const NamedOptions& options, WritePlan& plan) {
  if (const Value* size = options.find({"file_size_bytes"})) {
    plan.file_bytes = parse_byte_size(size->to_string() + (size->type().is_integer() ? "B" : ""));
    if (!plan.file_bytes)
      fail(ErrorCode::kBinder, "FILE_SIZE_BYTES takes a size such as '100MB', not {}", size->to_string());
  }
  if (const std::optional<int64_t> count = options.integer("row_groups_per_file")) {
    if (*count < 1) fail(ErrorCode::kBinder, "ROW_GROUPS_PER_FILE must be at least 1");
    plan.file_blocks = *count;
  }
  plan.wants_folder = options.flag("per_thread_output").value_or(false);
  const std::optional<std::string> pattern = options.text({"filename_pattern"});
  if (pattern) check_name_pattern(plan.folder.name_pattern = *pattern);
  if (!plan.is_folder() && (plan.folder.old_files == OldFiles::kKeep || pattern)) {
    fail(ErrorCode::kBinder, "{} needs a folder, which PARTITION_BY, FILE_SIZE_BYTES or PER_THREAD_OUTPUT writes",
         pattern ? "FILENAME_PATTERN" : "APPEND");
  }
}

/// Without this, plain CSV would be written under a name that promises something else.
void require_true_ending(const std::string& path, const std::map<std::string, Value>& given) {
  const std::string name = without_compression(path);
  const auto check = [&](const char* option, std::initializer_list<const char*> endings) {
    for (const char* ending : endings) {
      if (!name.ends_with(ending) || given.contains(option)) continue;
      fail(ErrorCode::kNotSupported,
           "Quern does not write {} files. Choose another ending, or say with {} what to write", ending,
           ascii_upper(option));
    }
  };
  check("format", {".xlsx", ".xls", ".ods", ".avro", ".xml", ".db", ".duckdb", ".sqlite"});
  check("compression", {".zip", ".bz2", ".xz", ".7z"});
}

OldFiles pick_old_files(const NamedOptions& options) {
  OldFiles chosen = OldFiles::kRefuse;
  for (const auto& [name, old_files] :
       {std::pair("append", OldFiles::kKeep), std::pair("overwrite", OldFiles::kReplaceFolders),
        std::pair("overwrite_or_ignore", OldFiles::kReplaceSameNames)}) {
    if (!options.flag(name).value_or(false)) continue;
    if (std::exchange(chosen, old_files) != OldFiles::kRefuse)
      fail(ErrorCode::kBinder, "Only one of APPEND, OVERWRITE and OVERWRITE_OR_IGNORE can be given");
  }
  return chosen;
}

}  // namespace

size_t find_named_column(const std::string& name, const std::vector<Field>& fields, const char* option) {
  std::vector<std::string> names;
  for (const Field& field : fields) {
    if (equals_ignoring_case(field.name, name)) return names.size();
    names.push_back(field.name);
  }
  fail(ErrorCode::kBinder, "{} names \"{}\", which is not a column.{}", option, name, did_you_mean(name, names));
}

WritePlan plan_write(const std::string& path, std::vector<Field> fields, const std::map<std::string, Value>& given,
                     UtcOffsetAt offset_at) {
  const FormatDefinition& format = copy_format(path, given);
  if (format.make_encoder == nullptr)
    fail(ErrorCode::kNotSupported, "Quern reads {} but does not write it. Use Parquet", ascii_upper(format.name));
  const NamedOptions options("COPY to " + format.name, given, known_options(format));
  WritePlan plan{.path = path,
                 .fields = std::move(fields),
                 .folder = {.old_files = pick_old_files(options)},
                 .offset_at = std::move(offset_at)};
  pick_columns(options, plan);
  pick_files(options, plan);
  require_true_ending(path, given);
  std::vector<Field> stored;
  for (const size_t column : plan.stored_columns) stored.push_back(plan.fields[column]);
  const Codec codec = pick_codec(path, format, options);
  plan.folder.ending = "." + format.name + (format.is_text ? compression_ending(codec) : "");
  plan.folder.has_same_format = [reader = std::string_view(format.reader)](const std::string& old_path) {
    const FormatDefinition* old = format_by_ending(old_path);
    return old != nullptr && old->reader == reader;
  };
  plan.encoder = format.make_encoder({path, stored, options, codec, plan.offset_at});
  return plan;
}

}  // namespace quern
