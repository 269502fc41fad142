#include "quern/formats/named_options.h"

#include <algorithm>
#include <span>
#include <utility>

#include "quern/base/text.h"

namespace quern {
namespace {

bool is_text(const Value& value) { return value.type() == TypeId::kVarchar && !value.is_null(); }

}  // namespace

NamedOptions::NamedOptions(std::string owner, const std::map<std::string, Value>& values,
                           const std::vector<std::string>& known)
    : owner_(std::move(owner)), values_(values) {
  for (const auto& [name, value] : values) {
    if (std::find(known.begin(), known.end(), name) != known.end()) continue;
    fail(ErrorCode::kBinder, "{} has no option \"{}\".{}", owner_, name, did_you_mean(name, known));
  }
}

void NamedOptions::refuse(const char* name, const char* wanted, const Value& value) const {
  fail(ErrorCode::kBinder, "The option {} of {} takes {}, not {}", name, owner_, wanted, value.to_string());
}

const Value* NamedOptions::find(std::initializer_list<const char*> names) const {
  for (const char* name : names) {
    if (const auto option = values_.find(name); option != values_.end()) return &option->second;
  }
  return nullptr;
}

std::optional<bool> NamedOptions::flag(const char* name) const {
  const Value* value = find({name});
  if (value == nullptr) return std::nullopt;
  if (value->is_null() || (value->type() != TypeId::kBoolean && !value->type().is_integer()))
    refuse(name, "true or false", *value);
  return value->as<bool>();
}

std::optional<int64_t> NamedOptions::integer(const char* name) const {
  const Value* value = find({name});
  if (value == nullptr) return std::nullopt;
  if (value->is_null() || !value->type().is_integer()) refuse(name, "a whole number", *value);
  return static_cast<int64_t>(std::clamp<int128_t>(value->as<int128_t>(), INT64_MIN, INT64_MAX));
}

std::optional<std::string> NamedOptions::text(std::initializer_list<const char*> names) const {
  const Value* value = find(names);
  if (value == nullptr) return std::nullopt;
  if (!is_text(*value)) refuse(*names.begin(), "a string", *value);
  return value->bytes();
}

std::vector<std::string> NamedOptions::texts(std::initializer_list<const char*> names) const {
  const Value* value = find(names);
  if (value == nullptr) return {};
  std::vector<std::string> result;
  for (const Value& item : value->type().is_nested() ? std::span(value->children()) : std::span(value, 1)) {
    if (!is_text(item)) refuse(*names.begin(), "strings", *value);
    result.push_back(item.bytes());
  }
  return result;
}

}  // namespace quern
