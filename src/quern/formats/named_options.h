// formats/named_options.h: the options of a reader or writer, checked. A bad one throws kBinder.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "quern/vector/value.h"

namespace quern {

class NamedOptions {
 public:
  /// `owner` is for messages. Lifetime: `values` must outlive it.
  NamedOptions(std::string owner, const std::map<std::string, Value>& values, const std::vector<std::string>& known);

  /// The value given for one of an option's names, or null.
  const Value* find(std::initializer_list<const char*> names) const;
  std::optional<bool> flag(const char* name) const;
  std::optional<int64_t> integer(const char* name) const;
  std::optional<std::string> text(std::initializer_list<const char*> names) const;
  /// One text or a list of them.
  std::vector<std::string> texts(std::initializer_list<const char*> names) const;

 private:
  [[noreturn]] void refuse(const char* name, const char* wanted, const Value& value) const;

  std::string owner_;
  const std::map<std::string, Value>& values_;
};

}  // namespace quern
