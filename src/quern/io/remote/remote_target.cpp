#include "quern/io/remote/remote_target.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <utility>

#include "quern/base/error.h"
#include "quern/base/interruption.h"
#include "quern/io/folder_change.h"
#include "quern/memory/spill_space.h"

namespace quern::remote {

namespace fs = std::filesystem;

RemoteTarget::RemoteTarget(const RemoteFiles& files, std::string url, FolderRules rules)
    : files_(files), url_(std::move(url)), rules_(std::move(rules)) {
  if (!is_s3_url(url_))
    fail(ErrorCode::kNotSupported, "Cannot write \"{}\": of URLs, only s3:// can be written", without_secrets(url_));
  if (rules_.ending.empty() && url_.ends_with('/'))
    fail(ErrorCode::kIo, "Cannot write \"{}\": it is a folder", without_secrets(url_));
  if (!rules_.ending.empty() && !url_.ends_with('/')) url_ += '/';
  if (!rules_.ending.empty() && rules_.old_files == OldFiles::kRefuse && !files.s3().list(url_, "", true).empty())
    fail(ErrorCode::kIo, "The folder \"{}\" is not empty. Say OVERWRITE or APPEND", url_);
  const std::string home = SpillSpace::of(*files.network().pool).directory();
  if (home.empty()) fail(ErrorCode::kIo, "Cannot write \"{}\" while temp_directory is empty", without_secrets(url_));
  std::error_code ignored;
  fs::create_directories(home, ignored);
  std::string staging = home + "/.quern-upload-XXXXXX";
  if (::mkdtemp(staging.data()) == nullptr)
    fail(ErrorCode::kIo, "Cannot make a temporary folder in \"{}\": {}", home, std::generic_category().message(errno));
  staging_ = staging;
}

RemoteTarget::~RemoteTarget() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
  if (!mark_.empty()) abort_open_uploads(files_.s3(), url_, mark_ + rules_.ending);
}

std::optional<std::string> RemoteTarget::share() {
  if (rules_.old_files == OldFiles::kReplaceSameNames || rules_.name_pattern != kDefaultNamePattern)
    return std::nullopt;
  return mark_ = random_name_part();
}

std::map<std::string, size_t> RemoteTarget::count_local_files() const {
  const std::string local_root = local_path() + '/';
  std::map<std::string, size_t> num_files;
  for (const std::string& path : make_local_file_system()->list_below(local_root))
    ++num_files[path.substr(0, path.rfind('/') + 1).substr(local_root.size())];
  return num_files;
}

std::vector<SentFile> RemoteTarget::send(const std::string& mark, size_t writer) const {
  std::vector<Upload> uploads;
  for (const auto& [folder, count] : count_local_files()) {
    for (size_t file = 0; file < count; ++file) {
      uploads.push_back({local_path() + '/' + folder + data_file_name(file, rules_.ending),
                         fmt::format("{}{}data_{:05}_{:05}{}{}", url_, folder, writer, file, mark, rules_.ending)});
    }
  }
  return send_files(files_.s3(), uploads, *files_.network().pool);
}

void RemoteTarget::publish() const {
  MemoryPool& pool = *files_.network().pool;
  const auto upload = [&](const std::vector<Upload>& uploads) {
    complete_uploads(files_.s3(), send_files(files_.s3(), uploads, pool), pool);
  };
  if (rules_.ending.empty()) return upload({{local_path(), url_}});

  std::set<std::string> old_paths;
  for (const Object& object : files_.s3().list(url_, "", true)) old_paths.insert(object.url.substr(url_.size()));
  std::map<std::string, size_t> num_files = adopted_.empty() ? count_local_files() : std::map<std::string, size_t>();
  // Adopted files have their names, so their folders need none.
  for (const SentFile& file : adopted_) num_files[file.url.substr(0, file.url.rfind('/') + 1).substr(url_.size())] = 0;
  const FolderChange change = plan_folder_change(num_files, old_paths, rules_);

  std::vector<Upload> uploads;
  for (const auto& [folder, paths] : change.added) {
    for (size_t file = 0; file < paths.size(); ++file)
      uploads.push_back({local_path() + '/' + folder + data_file_name(file, rules_.ending), url_ + paths[file]});
  }
  Interruption::current()();
  adopted_.empty() ? upload(uploads) : complete_uploads(files_.s3(), adopted_, pool);
  std::vector<std::string> old_urls;
  for (const std::string& path : change.removed) old_urls.push_back(url_ + path);
  delete_objects(files_.s3(), old_urls);
}

}  // namespace quern::remote
