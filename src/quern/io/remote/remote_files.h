// io/remote/remote_files.h: the file system of URLs: http, https, s3, webhdfs and swebhdfs.
//
// Each statement looks at the objects that it names once.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "quern/io/remote/assumed_versions.h"
#include "quern/io/remote/byte_cache.h"
#include "quern/io/remote/s3_store.h"
#include "quern/io/remote/url_stand_ins.h"

namespace quern::remote {

class RemoteFiles final : public FileSystem {
 public:
  RemoteFiles(std::shared_ptr<const AccessRules> rules, MemoryPoolPtr pool);
  ~RemoteFiles() override;

  /// Takes no lock, since most statements name no URL.
  void begin_statement();
  Network& network() const { return *network_; }
  ByteCache& cache() const { return *cache_; }
  const S3Store& s3() const { return *s3_; }
  /// The URL that a path stands for.
  std::string url_of(const std::string& path) const { return stand_ins_.url_of(path); }

  std::unique_ptr<File> open(const std::string& path) const override;
  bool is_remote(const std::string& path) const override { return true; }
  bool is_folder(const std::string& path) const override;
  std::vector<std::string> glob(const std::string& pattern) const override;
  std::vector<std::string> list_below(const std::string& folder) const override;
  void advise_paths(std::span<const std::string> paths) const override;
  void advise_ends(std::span<const std::string> paths) const override;

 private:
  struct Listing {
    uint64_t statement = 0;
    std::vector<std::string> files;
    bool is_ahead = false;  // look_ahead() has made it, and it has not been used.
  };

  std::shared_ptr<const ObjectStore> store_for(const std::string& url) const;
  /// Asks the server, unless one of the last `num_statements` has.
  std::optional<Object> find(const std::string& url, uint64_t num_statements = 1) const;
  /// With its last bytes if it is new, since a footer or a small file then takes no second request.
  std::optional<Object> ask_for(const std::string& url, bool is_new) const;
  /// Whether looking the path up now would wait for a server.
  bool would_wait(const std::string& path) const;
  /// Asks what looking it up will ask. Returns whether the server answered.
  bool look_ahead(const std::string& path) const;
  /// Lets the statement go on with the object as it was, and asks the server meanwhile.
  void assume(const Object& object, uint64_t statement, AssumedVersions& assumed) const;
  // These two require the mutex.
  /// The present statement's number, among those that use remote files.
  uint64_t statement_number() const;
  void remember(const std::string& url, const std::optional<Object>& object, uint64_t statement) const;
  /// The files that `path` stands for, which are those below `folder` that match `pattern`.
  std::vector<std::string> listing_of(const std::string& path, const std::string& folder,
                                      const std::string& pattern) const;
  /// The same from the server.
  std::vector<std::string> matches(const std::string& folder, const std::string& pattern) const;
  /// Lets the statement go on with a recent listing, if it may, and asks the server meanwhile.
  const std::vector<std::string>* assume_listing(const std::string& path) const;
  std::vector<std::string> files_of(const std::string& path) const {
    return is_folder(path) ? list_below(path) : glob(path);
  }
  /// Of the versions that were last seen.
  std::vector<uint64_t> identities_of(const std::vector<std::string>& urls) const;

  const std::shared_ptr<Network> network_;
  const std::shared_ptr<ByteCache> cache_;
  const std::shared_ptr<S3Store> s3_;
  const std::shared_ptr<ObjectStore> http_;
  const std::shared_ptr<ObjectStore> webhdfs_;
  mutable UrlStandIns stand_ins_;

  mutable std::atomic<bool> has_new_statement_{false};
  mutable std::mutex mutex_;
  mutable uint64_t num_statements_ = 0;
  mutable std::map<std::string, std::pair<uint64_t, std::optional<Object>>> known_;  // By URL, with the statement.
  mutable std::map<std::string, Listing> listings_;                                  // By pattern or folder.
};

bool is_s3_url(std::string_view path);

}  // namespace quern::remote
