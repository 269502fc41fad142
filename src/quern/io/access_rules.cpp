#include "quern/io/access_rules.h"

#include <algorithm>
#include <filesystem>

#include "quern/base/text.h"
#include "quern/io/local_path.h"

namespace quern {
namespace {

/// A server could resolve these to a place outside the prefix.
bool has_dot_segment(const std::string& url) {
  const std::string lower = ascii_lower(url) + "/";
  const auto holds = [&](const char* part) { return lower.find(part) != std::string::npos; };
  return std::ranges::any_of(
      std::initializer_list<const char*>{"/../", "/..?", "/..;", "/..#", "%2e", "..%2f", "%2f..", "\\", "%5c"}, holds);
}

/// Ends in a slash, so that "data" does not cover "data-private". Empty if the path cannot be resolved.
std::string normalized(const std::string& path) {
  std::string text;
  if (is_url(path)) {
    if (has_dot_segment(path)) return "";
    text = path.starts_with("http") ? path.substr(0, path.find('?')) : path;
  } else {
    std::error_code error;
    text = weakly_canonical(std::filesystem::absolute(resolve_local_path(path), error), error);
    // That stops at a missing folder, and a ".." after it may lead back to a link.
    if (!error) text = std::filesystem::weakly_canonical(text, error);
    if (error) return "";
  }
  return text.ends_with('/') ? text : text + '/';
}

bool covers(const std::vector<std::string>& places, const std::string& path) {
  const std::string place = normalized(path);
  return std::ranges::any_of(places, [&](const std::string& each) { return place.starts_with(each); });
}

[[noreturn]] void refuse(const std::string& path) {
  fail(ErrorCode::kIo, "Access to \"{}\" is not allowed: it lies outside the allowed_paths", without_secrets(path));
}

}  // namespace

void AccessRules::confine_to(const std::vector<std::string>& places) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> narrower;
  for (const std::string& place : places) {
    if (places_ && !covers(*places_, place)) refuse(place);
    narrower.push_back(place.empty() ? "" : normalized(place));
    if (narrower.back().empty()) fail(ErrorCode::kInvalidInput, "\"{}\" cannot be allowed", without_secrets(place));
  }
  places_ = std::move(narrower);
}

std::optional<std::vector<std::string>> AccessRules::places() const {
  const std::lock_guard lock(mutex_);
  return places_;
}

bool AccessRules::allows(const std::string& path) const {
  const std::optional<std::vector<std::string>> allowed = places();
  return !allowed || covers(*allowed, path);
}

void AccessRules::require(const std::string& path) const {
  if (!allows(path)) refuse(path);
}

void AccessRules::require_with_links(const std::string& path) const {
  require(path);
  if (is_url(path) || !places()) return;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(resolve_local_path(path), error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->is_symlink()) require(entry->path());
  }
}

}  // namespace quern
