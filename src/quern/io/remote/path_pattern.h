// io/remote/path_pattern.h: tests the paths that a server lists against a pattern, by the rules of FileSystem::glob.
#pragma once

#include <string>
#include <vector>

namespace quern::remote {

class PathPattern {
 public:
  explicit PathPattern(const std::string& pattern);

  /// Whether it may match a path that has a folder in it.
  bool is_deep() const { return parts_.size() > 1 || parts_.front() == "**"; }
  bool matches(const std::string& path) const;

 private:
  std::vector<std::string> parts_;
};

}  // namespace quern::remote
