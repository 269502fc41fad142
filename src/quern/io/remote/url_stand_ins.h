// io/remote/url_stand_ins.h: keeps the secrets of URLs out of the paths in plans, errors and results.
//
// A URL with a password or a query gets a stand-in, such as https://(1)@host/file.csv. Any other is its own path.
// Threads: any.
#pragma once

#include <map>
#include <mutex>
#include <string>

namespace quern::remote {

class UrlStandIns {
 public:
  /// The same each time for one URL.
  std::string path_of(const std::string& url);
  std::string url_of(const std::string& path) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> path_by_url_;
  std::map<std::string, std::string> url_by_path_;
};

}  // namespace quern::remote
