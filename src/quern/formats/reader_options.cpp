#include "quern/formats/reader_options.h"

#include <algorithm>
#include <utility>

#include "quern/base/text.h"
#include "quern/formats/utf8.h"

namespace quern {
namespace {

bool is_text(const Value& value) { return value.type() == TypeId::kVarchar && !value.is_null(); }

}  // namespace

ReaderOptions::ReaderOptions(std::string function, const TableFunctionArgs& args, std::vector<std::string> known)
    : function_(std::move(function)), args_(args) {
  if (args.positional.size() != 1) fail(ErrorCode::kBinder, "{} takes one path or one list of paths", function_);
  known.insert(known.end(), {"filename", "hive_partitioning", "hive_types_autocast", "union_by_name"});
  for (const auto& [name, value] : args.named) {
    if (std::find(known.begin(), known.end(), name) != known.end()) continue;
    fail(ErrorCode::kBinder, "{} has no option \"{}\".{}", function_, name, did_you_mean(name, known));
  }
  flag("union_by_name");  // Only checked: columns are always matched by name.
  patterns_ = patterns_of(args.positional.front(), function_);
}

void ReaderOptions::refuse(const char* name, const char* wanted, const Value& value) const {
  fail(ErrorCode::kBinder, "The option {} of {} takes {}, not {}", name, function_, wanted, value.to_string());
}

const Value* ReaderOptions::find(std::initializer_list<const char*> names) const {
  for (const char* name : names) {
    if (const auto option = args_.named.find(name); option != args_.named.end()) return &option->second;
  }
  return nullptr;
}

std::optional<bool> ReaderOptions::flag(const char* name) const {
  const Value* value = find({name});
  if (value == nullptr) return std::nullopt;
  if (value->is_null() || (value->type() != TypeId::kBoolean && !value->type().is_integer()))
    refuse(name, "true or false", *value);
  return value->as<bool>();
}

std::optional<int64_t> ReaderOptions::integer(const char* name) const {
  const Value* value = find({name});
  if (value == nullptr) return std::nullopt;
  if (value->is_null() || !value->type().is_integer()) refuse(name, "a whole number", *value);
  return static_cast<int64_t>(std::clamp<int128_t>(value->as<int128_t>(), INT64_MIN, INT64_MAX));
}

std::optional<std::string> ReaderOptions::text(std::initializer_list<const char*> names) const {
  const Value* value = find(names);
  if (value == nullptr) return std::nullopt;
  if (!is_text(*value)) refuse(*names.begin(), "a string", *value);
  return value->bytes();
}

std::vector<std::string> ReaderOptions::texts(std::initializer_list<const char*> names) const {
  const Value* value = find(names);
  if (value == nullptr) return {};
  std::vector<std::string> result;
  for (const Value& item : value->type().is_nested() ? std::span(value->children()) : std::span(value, 1)) {
    if (!is_text(item)) refuse(*names.begin(), "strings", *value);
    result.push_back(item.bytes());
  }
  return result;
}

std::vector<Field> ReaderOptions::typed_names(std::initializer_list<const char*> names) const {
  std::vector<Field> fields;
  for (const std::string& type_name : texts(names)) {
    if (!args_.parse_type) fail(ErrorCode::kNotSupported, "The option {} needs SQL's names of types", *names.begin());
    const Type& given = find(names)->type();
    fields.push_back({given == TypeId::kStruct ? given.fields()[fields.size()].name : "", args_.parse_type(type_name)});
  }
  return fields;
}

std::optional<std::string> ReaderOptions::filename_column() const {
  if (const Value* name = find({"filename"}); name != nullptr && is_text(*name)) return name->bytes();
  return flag("filename").value_or(false) ? std::optional<std::string>("filename") : std::nullopt;
}

void ReaderOptions::check_filename_is_free(const std::string& stored_name) const {
  if (const std::optional<std::string> name = filename_column(); name && equals_ignoring_case(*name, stored_name)) {
    fail(ErrorCode::kBinder, "\"{}\" already has a column \"{}\". Pick another name with filename = 'name'",
         table_name(), *name);
  }
}

std::vector<PathColumn> ReaderOptions::path_columns(const std::vector<std::string>& paths) const {
  std::vector<PathColumn> columns;
  if (const std::optional<std::string> name = filename_column()) {
    columns.push_back({{*name, TypeId::kVarchar}});
    for (const std::string& path : paths) {
      if (!is_utf8(path)) fail(ErrorCode::kInvalidInput, "The path \"{}\" is not valid UTF-8", path);
      columns.back().values.push_back(Value::varchar(path));
    }
  }
  const std::optional<bool> wants_partitions = flag("hive_partitioning");
  if (wants_partitions == false) return columns;
  if (const auto partitions = hive_columns(paths, flag("hive_types_autocast").value_or(true))) {
    columns.insert(columns.end(), partitions->begin(), partitions->end());
  } else if (wants_partitions) {
    fail(ErrorCode::kInvalidInput, "The files beside \"{}\" do not all have the same partition keys", paths[0]);
  }
  return columns;
}

}  // namespace quern
