#include "quern/io/remote/path_pattern.h"

#include <fnmatch.h>

namespace quern::remote {
namespace {

std::vector<std::string> parts_of(const std::string& path) {
  std::vector<std::string> parts(1);
  for (const char c : path) c == '/' ? static_cast<void>(parts.emplace_back()) : parts.back().push_back(c);
  return parts;
}

}  // namespace

PathPattern::PathPattern(const std::string& pattern) : parts_(parts_of(pattern)) {}

bool PathPattern::matches(const std::string& path) const {
  const std::vector<std::string> names = parts_of(path);
  std::vector<bool> reaches(names.size() + 1);  // Whether the pattern so far matches that many names.
  reaches[0] = true;
  for (const std::string& part : parts_) {
    const bool is_any_depth = part == "**";
    for (size_t i = 0; is_any_depth && i < names.size(); ++i)
      reaches[i + 1] = reaches[i + 1] || (reaches[i] && !names[i].starts_with('.'));
    if (is_any_depth && &part != &parts_.back()) continue;
    for (size_t i = names.size(); i > 0; --i)
      reaches[i] = reaches[i - 1] && ::fnmatch(part.c_str(), names[i - 1].c_str(), FNM_PERIOD) == 0;
    reaches[0] = false;
  }
  return reaches.back();
}

}  // namespace quern::remote
