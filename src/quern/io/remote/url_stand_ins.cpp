#include "quern/io/remote/url_stand_ins.h"

#include <fmt/format.h>

#include "quern/base/url.h"

namespace quern::remote {

std::string UrlStandIns::path_of(const std::string& url) {
  std::string path = without_secrets(url);
  if (path == url) return path;
  const std::lock_guard lock(mutex_);
  path.insert(path.find("://") + 3, fmt::format("({})@", path_by_url_.size() + 1));
  const auto [entry, is_new] = path_by_url_.emplace(url, path);
  if (is_new) url_by_path_[path] = url;
  return entry->second;
}

std::string UrlStandIns::url_of(const std::string& path) const {
  const std::lock_guard lock(mutex_);
  const auto found = url_by_path_.find(path);
  return found == url_by_path_.end() ? path : found->second;
}

}  // namespace quern::remote
