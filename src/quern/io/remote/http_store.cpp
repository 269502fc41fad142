#include "quern/io/remote/http_store.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <utility>

#include "quern/base/error.h"
#include "quern/io/percent.h"
#include "quern/io/remote/xml.h"
#include "quern/memory/kept_bytes.h"

namespace quern::remote {
namespace {

/// A reply's body. Its hash stands in for a version.
class Download final : public File {
 public:
  explicit Download(MemoryPoolPtr pool) : bytes_(256 << 10, std::move(pool)) { clear(); }

  void clear() {
    bytes_.clear();
    info_.size = 0;
    XXH3_64bits_reset(&hash_);
  }
  void append(std::span<const uint8_t> bytes) {
    bytes_.append(bytes);
    info_.size = bytes_.size();
    XXH3_64bits_update(&hash_, bytes.data(), bytes.size());
  }
  uint64_t hash() const { return XXH3_64bits_digest(&hash_); }

  const FileInfo& info() const override { return info_; }
  void read_at(uint64_t offset, std::span<uint8_t> bytes) const override {
    KeptBytes::Recalled recalled;
    bytes_.read(offset, bytes, recalled);
  }

 private:
  XXH3_state_t hash_{};
  KeptBytes bytes_;
  FileInfo info_;
};

struct ContentRange {
  uint64_t first = 0;
  uint64_t total = 0;
};

std::optional<ContentRange> range_of(const HttpReply& reply) {
  ContentRange range;
  const int count = std::sscanf(reply.header("content-range").c_str(), "bytes %" SCNu64 "-%*[0-9]/%" SCNu64,
                                &range.first, &range.total);
  return reply.status == 206 && count == 2 ? std::optional(range) : std::nullopt;
}

std::string version_of(const HttpReply& reply) {
  std::string tag = reply.header("etag");
  std::erase(tag, '"');  // Listings may leave them out.
  return tag.empty() ? reply.header("last-modified") : tag;
}

}  // namespace

void fail_with_reply(std::string_view action, std::string_view url, const HttpReply& reply) {
  const std::string code = text_of(reply.body, "Code");
  fail(ErrorCode::kIo, "Cannot {} \"{}\": HTTP status {}{}{}", action, without_secrets(url), reply.status,
       code.empty() ? "" : fmt::format(", {}: {}", code, text_of(reply.body, "Message")),
       code == "AccessDenied" && url.starts_with("s3") ? "\nKeys come from CREATE SECRET, or from AWS's variables or "
                                                         "files; roles and single sign-on are not resolved"
                                                       : "");
}

void HttpStore::get(const std::string& url, std::string range, Receiver receive, IsWanted is_wanted,
                    ReplyHandler on_reply) const {
  HttpRequest request = network->request_for(percent_encode(url, ":/?#[]@!$&'()*+,;=%"), url);
  request.headers = {std::move(range)};
  request.receive = std::move(receive);
  request.is_wanted = std::move(is_wanted);
  request.check_redirect = [rules = network->rules](const std::string& target) { rules->require(target); };
  network->client.send(std::move(request), std::move(on_reply));
}

// Not HEAD, which a URL that is signed for GET refuses, and which does not show whether ranges work.
std::optional<Object> HttpStore::find_with_end(const std::string& url, uint64_t end_bytes) const {
  const auto download = std::make_shared<Download>(network->pool);
  const auto receive = [download](const HttpReply& reply, std::span<const uint8_t> bytes) {
    if (reply.num_received == 0) download->clear();
    download->append(bytes);
  };
  const auto ask = [&](const std::string& range) {
    download->clear();
    return PendingReply([&](IsWanted is_wanted, ReplyHandler on_reply) {
             get(url, range, receive, std::move(is_wanted), std::move(on_reply));
           })
        .take();
  };
  HttpReply reply = ask(end_bytes > 0 ? fmt::format("Range: bytes=-{}", end_bytes) : "Range: bytes=0-0");
  if (reply.status == 404 && text_of(reply.body, "Code") != "NoSuchBucket") return std::nullopt;
  if (reply.status == 416 || (reply.status == 206 && reply.header("content-range").ends_with("/0")))
    return Object{url, 0, "empty"};
  if (const std::optional<ContentRange> range = range_of(reply)) {
    // A time in whole seconds tells versions apart only once its second is over.
    const std::string version = version_of(reply);
    if (!version.empty() && version != reply.header("date")) {
      Object object{url, range->total, version};
      if (reply.num_received <= std::min(end_bytes, range->total) &&
          range->first == range->total - reply.num_received && reply.num_received > 0) {
        object.end = Buffer::allocate(reply.num_received, *network->pool);
        download->read_at(0, {object.end.data(), object.end.size()});
      }
      return object;
    }
    reply = ask("Range:");  // libcurl sends no header that is empty.
  }
  if (reply.status != 200) fail_with_reply("open", url, reply);
  return Object{url, reply.num_received, std::to_string(download->hash()), download};
}

std::vector<Object> HttpStore::list(const std::string& folder, const std::string&, bool) const {
  fail(ErrorCode::kNotSupported, "Cannot list \"{}\": HTTP has no folders", without_secrets(folder));
}

void HttpStore::start_read(const Object& object, uint64_t offset, std::span<uint8_t> bytes, IsWanted is_wanted,
                           ReadHandler done) const {
  // Where the reply's body starts in the object. A server may answer with all of it.
  const auto first_of = [object, offset](const HttpReply& reply) {
    const std::optional<ContentRange> range = range_of(reply);
    if (version_of(reply) != object.version || (range && range->total != object.size)) fail_as_changed(object.url);
    if (range ? range->first > offset : reply.status != 200) fail_with_reply("read a range of", object.url, reply);
    return range ? range->first : 0;
  };
  const auto receive = [=, first = uint64_t{0}](const HttpReply& reply, std::span<const uint8_t> part) mutable {
    if (reply.num_received == 0) first = first_of(reply);
    const uint64_t position = first + reply.num_received;
    const uint64_t begin = std::max(position, offset);
    const uint64_t end = std::min(position + part.size(), offset + bytes.size());
    if (begin < end) std::copy_n(part.data() + (begin - position), end - begin, bytes.data() + (begin - offset));
  };
  const auto check = [=, url = object.url](const HttpReply& reply) {
    if (reply.error) std::rethrow_exception(reply.error);
    if (reply.status == 404 || reply.status == 416) fail_as_changed(url);
    if (!reply.is_success()) fail_with_reply("read", url, reply);
    if (first_of(reply) + reply.num_received < offset + bytes.size())
      fail(ErrorCode::kIo, "Cannot read \"{}\": the server sent fewer bytes than it was asked for",
           without_secrets(url));
  };
  get(object.url, fmt::format("Range: bytes={}-{}", offset, offset + bytes.size() - 1), receive, std::move(is_wanted),
      [check, done = std::move(done)](const HttpReply& reply) { report_outcome([&] { check(reply); }, done); });
}

}  // namespace quern::remote
