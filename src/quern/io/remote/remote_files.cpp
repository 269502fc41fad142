#include "quern/io/remote/remote_files.h"

#include <algorithm>
#include <deque>
#include <future>
#include <set>
#include <utility>

#include "quern/base/error.h"
#include "quern/base/interruption.h"
#include "quern/io/read_ahead.h"
#include "quern/io/remote/path_pattern.h"
#include "quern/io/remote/remote_file.h"

namespace quern::remote {
namespace {

constexpr const char* kWildcards = "*?[";
// A scan opens what its statement found, while others begin on other connections.
constexpr uint64_t kRememberedStatements = 64;

std::string with_slash(const std::string& folder) { return folder.ends_with('/') ? folder : folder + '/'; }

/// For an object that was seen `age` statements ago.
bool may_assume(const std::optional<Object>& object, uint64_t age) {
  return AssumedVersions::current() != nullptr && age < kRememberedStatements / 2 && object && object->size > 0 &&
         !object->download;
}

}  // namespace

bool is_s3_url(std::string_view path) { return path.starts_with("s3://") || path.starts_with("s3a://"); }

RemoteFiles::RemoteFiles(std::shared_ptr<const AccessRules> rules, MemoryPoolPtr pool)
    : network_(std::make_shared<Network>()),
      cache_(std::make_shared<ByteCache>(pool)),
      s3_(std::make_shared<S3Store>(network_)),
      http_(std::make_shared<HttpStore>(network_)),
      webhdfs_(make_webhdfs_store(network_)) {
  network_->rules = std::move(rules);
  network_->pool = std::move(pool);
}

// Requests keep the network alive, so its threads could otherwise still be in OpenSSL when the process exits.
RemoteFiles::~RemoteFiles() { network_->client.stop(); }

void RemoteFiles::begin_statement() {
  s3_->forget_account();
  has_new_statement_ = true;
}

uint64_t RemoteFiles::statement_number() const {
  if (has_new_statement_.exchange(false) && ++num_statements_ % kRememberedStatements == 0) {
    std::erase_if(listings_,
                  [&](const auto& entry) { return entry.second.statement + kRememberedStatements <= num_statements_; });
    std::erase_if(known_,
                  [&](const auto& entry) { return entry.second.first + kRememberedStatements <= num_statements_; });
  }
  return num_statements_;
}

std::shared_ptr<const ObjectStore> RemoteFiles::store_for(const std::string& url) const {
  if (is_s3_url(url)) return s3_;
  if (url.starts_with("http://") || url.starts_with("https://")) return http_;
  if (url.starts_with("webhdfs://") || url.starts_with("swebhdfs://")) return webhdfs_;
  fail(ErrorCode::kNotSupported, "Cannot read \"{}\": a URL must start with http, https, s3, webhdfs or swebhdfs",
       without_secrets(url));
}

void RemoteFiles::remember(const std::string& url, const std::optional<Object>& object, uint64_t statement) const {
  if (auto& entry = known_[url]; entry.first <= statement) entry = {statement, object};
}

std::optional<Object> RemoteFiles::find(const std::string& url, uint64_t num_statements) const {
  std::unique_lock lock(mutex_);
  const uint64_t statement = statement_number();
  const auto found = known_.find(url);
  const uint64_t age = found != known_.end() ? statement - found->second.first : UINT64_MAX;
  std::optional<Object> earlier = found != known_.end() ? found->second.second : std::nullopt;
  lock.unlock();
  if (age < num_statements) return earlier;
  AssumedVersions* assumed = AssumedVersions::current();
  if (may_assume(earlier, age)) {
    if (!assumed->has(url)) assume(*earlier, statement, *assumed);
    return earlier;
  }
  std::optional<Object> object = ask_for(url, !earlier);
  lock.lock();
  remember(url, object, statement);
  return object;
}

std::optional<Object> RemoteFiles::ask_for(const std::string& url, bool is_new) const {
  // A folder of the cache may have them from another process.
  const uint64_t end_bytes =
      is_new && cache_->options().folder.empty() ? std::min(4 * kSmallestRead, cache_->capacity() / 1024) : 0;
  std::optional<Object> object = store_for(url)->find(url, end_bytes);
  if (const Buffer end = object ? std::exchange(object->end, {}) : Buffer())
    cache_->keep(identity_of(*object), object->size - end.size(), end);
  return object;
}

void RemoteFiles::assume(const Object& object, uint64_t statement, AssumedVersions& assumed) const {
  const auto confirm = [this, object, statement] {
    const std::lock_guard lock(mutex_);
    remember(object.url, object, statement);
  };
  assumed.add(object.url, request_piece(*store_for(object.url), object, {0, 1}, *network_->pool), confirm);
}

std::unique_ptr<File> RemoteFiles::open(const std::string& path) const {
  const std::string url = url_of(path);
  std::optional<Object> object = find(url, kRememberedStatements);
  if (!object) fail(ErrorCode::kIo, "Cannot open \"{}\": there is no such file", without_secrets(url));
  return open_object(stand_ins_.path_of(url), std::move(*object), store_for(url), cache_, network_->pool);
}

bool RemoteFiles::is_folder(const std::string& path) const {
  if (!store_for(path)->can_list() || path.find_first_of(kWildcards) != std::string::npos) return false;
  if (path.ends_with('/') || assume_listing(path) != nullptr || !find(path)) return true;
  const std::lock_guard lock(mutex_);
  listings_.erase(path);  // A file may have taken a folder's name.
  return false;
}

std::vector<std::string> RemoteFiles::glob(const std::string& pattern) const {
  const std::string url = url_of(pattern);
  const size_t wildcard = url.find_first_of(kWildcards, url.find('/', url.find("://") + 3));
  if (wildcard == std::string::npos || !store_for(url)->can_list())
    return find(url) ? std::vector{stand_ins_.path_of(url)} : std::vector<std::string>();
  const size_t name = url.rfind('/', wildcard) + 1;
  return listing_of(pattern, url.substr(0, name), url.substr(name));
}

std::vector<std::string> RemoteFiles::list_below(const std::string& folder) const {
  return listing_of(folder, with_slash(folder), "**");
}

std::vector<std::string> RemoteFiles::listing_of(const std::string& path, const std::string& folder,
                                                 const std::string& pattern) const {
  if (const std::vector<std::string>* assumed = assume_listing(path)) return *assumed;
  std::unique_lock lock(mutex_);
  const uint64_t statement = statement_number();
  if (const auto found = listings_.find(path); found != listings_.end()) {
    Listing& listing = found->second;
    if (std::exchange(listing.is_ahead, false) && listing.statement == statement) return listing.files;
  }
  lock.unlock();
  std::vector<std::string> files = matches(folder, pattern);
  lock.lock();
  if (Listing& listing = listings_[path]; listing.statement <= statement) listing = {statement, files};
  return files;
}

const std::vector<std::string>* RemoteFiles::assume_listing(const std::string& path) const {
  AssumedVersions* assumed = AssumedVersions::current();
  if (assumed == nullptr) return nullptr;
  if (assumed->listing(path) != nullptr || !assumed->has_room_for_listing()) return assumed->listing(path);
  std::unique_lock lock(mutex_);
  const uint64_t statement = statement_number();
  const auto found = listings_.find(path);
  if (found == listings_.end() || found->second.files.empty()) return nullptr;
  if (const uint64_t age = statement - found->second.statement; age == 0 || age >= kRememberedStatements / 2)
    return nullptr;
  const std::vector<std::string> files = found->second.files;
  lock.unlock();
  assumed->add_listing(path, files, [this, path, files, identities = identities_of(files)] {
    if (files_of(path) != files || identities_of(files) != identities) fail_as_changed(path);
  });
  return assumed->listing(path);
}

std::vector<uint64_t> RemoteFiles::identities_of(const std::vector<std::string>& urls) const {
  const std::lock_guard lock(mutex_);
  std::vector<uint64_t> identities;
  for (const std::string& url : urls) {
    const auto found = known_.find(url);
    identities.push_back(found != known_.end() && found->second.second ? identity_of(*found->second.second) : 0);
  }
  return identities;
}

bool RemoteFiles::would_wait(const std::string& path) const {
  if (assume_listing(path) != nullptr) return false;
  const std::string url = url_of(path);
  const std::lock_guard lock(mutex_);
  const uint64_t statement = statement_number();
  const auto found = known_.find(url);
  const auto listed = listings_.find(path);
  if (listed != listings_.end() && listed->second.is_ahead && listed->second.statement == statement) return false;
  if (found == known_.end()) return true;
  const auto& [seen, object] = found->second;
  return seen < statement && !may_assume(object, statement - seen);
}

bool RemoteFiles::look_ahead(const std::string& path) const {
  try {
    files_of(path);
    const std::lock_guard lock(mutex_);
    if (const auto found = listings_.find(path); found != listings_.end()) found->second.is_ahead = true;
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    return false;
  }
}

void RemoteFiles::advise_paths(std::span<const std::string> paths) const {
  constexpr size_t kMaxThreads = 64;
  std::vector<std::string> unknown;
  for (const std::string& path : std::set(paths.begin(), paths.end())) {
    if (would_wait(path)) unknown.push_back(path);
  }
  if (unknown.size() < 2) return;
  // A look-up is a chain of requests, such as the pages of a listing. These threads only wait for them.
  std::atomic<size_t> next{0};
  const auto look_up = [&, check = Interruption::current()] {
    const Interruption interruption(check);
    for (size_t i = next++; i < unknown.size(); i = next++) {
      if (!look_ahead(unknown[i])) next = unknown.size();  // The statement will fail when it comes to that one.
    }
  };
  std::vector<std::future<void>> threads(std::min(unknown.size(), kMaxThreads));
  for (std::future<void>& thread : threads) thread = std::async(std::launch::async, look_up);
  for (std::future<void>& thread : threads) thread.get();
}

std::vector<std::string> RemoteFiles::matches(const std::string& folder, const std::string& pattern) const {
  const PathPattern wanted(pattern);
  std::unique_lock lock(mutex_);
  const uint64_t statement = statement_number();
  lock.unlock();
  const std::vector<Object> objects =
      store_for(folder)->list(folder, pattern.substr(0, pattern.find_first_of("*?[\\")), wanted.is_deep());
  std::vector<std::string> paths;
  lock.lock();
  for (const Object& object : objects) {
    const bool is_itself = object.url == folder + pattern;
    if (!is_itself && !(object.url.starts_with(folder) && wanted.matches(object.url.substr(folder.size())))) continue;
    remember(object.url, object, statement);
    if (is_itself) return {object.url};
    paths.push_back(object.url);
  }
  std::ranges::sort(paths);
  return paths;
}

void RemoteFiles::advise_ends(std::span<const std::string> paths) const {
  constexpr size_t kMaxUnderWay = 256;
  std::deque<FetchedFile> under_way;
  for (const std::string& path : paths.first(std::min(paths.size(), cache_->capacity() / 2 / kSmallestRead))) {
    std::shared_ptr<const File> file = open(path);
    const uint64_t size = file->info().size;
    const uint64_t count = std::min(size, kSmallestRead);
    under_way.emplace_back(std::move(file), std::vector<ByteRange>{{size - count, count}}, *network_->pool);
    if (under_way.size() < kMaxUnderWay) continue;
    Interruption::wait(under_way.front().ready());
    under_way.pop_front();
  }
  for (const FetchedFile& end : under_way) Interruption::wait(end.ready());
}

}  // namespace quern::remote
