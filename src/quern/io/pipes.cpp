#include "quern/io/pipes.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>
#include <vector>

#include "quern/base/error.h"
#include "quern/memory/kept_bytes.h"
#include "quern/memory/pool_array.h"

namespace quern {
namespace {

constexpr size_t kBlockBytes = 1 << 20;

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

class KeptPipe final : public Pipe {
 public:
  KeptPipe(FileInfo info, MemoryPoolPtr pool)
      : info_(std::move(info)),
        input_(std::fopen(info_.path.c_str(), "rbe"), std::fclose),
        kept_(kBlockBytes, std::move(pool)) {
    if (!input_) refuse();
  }

  const FileInfo& info() const override { return info_; }

  size_t read_at(uint64_t offset, std::span<uint8_t> bytes) override {
    const std::lock_guard lock(mutex_);
    if (has_lost_bytes_) fail(ErrorCode::kIo, "Cannot read \"{}\" again after an error", info_.path);
    QUERN_CHECK(offset <= kept_.size());
    const size_t num_kept = std::min<uint64_t>(bytes.size(), kept_.size() - offset);
    kept_.read(offset, bytes.first(num_kept), recalled_);
    if (num_kept == bytes.size() || !input_) return num_kept;
    has_lost_bytes_ = true;
    const size_t count = std::fread(&bytes[num_kept], 1, bytes.size() - num_kept, input_.get());
    if (std::ferror(input_.get()) != 0) refuse();
    if (std::feof(input_.get()) != 0) input_.reset();
    kept_.append(bytes.subspan(num_kept, count));
    has_lost_bytes_ = false;
    return num_kept + count;
  }

 private:
  [[noreturn]] void refuse() const {
    fail(ErrorCode::kIo, "Cannot read \"{}\": {}", info_.path, std::generic_category().message(errno));
  }

  FileInfo info_;
  std::mutex mutex_;
  Stream input_;  // Null once it has ended.
  KeptBytes kept_;
  KeptBytes::Recalled recalled_;
  bool has_lost_bytes_ = false;
};

class PipeStream final : public ByteStream {
 public:
  explicit PipeStream(std::shared_ptr<Pipe> pipe) : pipe_(std::move(pipe)) {}

  size_t read(std::span<uint8_t> bytes) override {
    const size_t count = pipe_->read_at(offset_, bytes);
    offset_ += count;
    return count;
  }

 private:
  std::shared_ptr<Pipe> pipe_;
  uint64_t offset_ = 0;
};

class DrainedPipe final : public File {
 public:
  DrainedPipe(std::shared_ptr<Pipe> pipe, MemoryPool& pool) : pipe_(std::move(pipe)), info_(pipe_->info()) {
    PoolArray<uint8_t> block(pool, 256 << 10);
    for (size_t count = block.size(); count == block.size(); info_.size += count)
      count = pipe_->read_at(info_.size, block);
  }

  const FileInfo& info() const override { return info_; }
  void read_at(uint64_t offset, std::span<uint8_t> bytes) const override {
    if (offset > info_.size || pipe_->read_at(offset, bytes) < bytes.size())
      fail(ErrorCode::kIo, "Cannot read \"{}\": it ends before byte {}", info_.path, offset + bytes.size());
  }

 private:
  std::shared_ptr<Pipe> pipe_;
  FileInfo info_;
};

class PipeFileSystem final : public FileSystem {
 public:
  explicit PipeFileSystem(DrainedPipe file) : file_(std::move(file)) {}

  std::unique_ptr<File> open(const std::string&) const override { return std::make_unique<DrainedPipe>(file_); }
  bool is_folder(const std::string&) const override { return false; }
  std::vector<std::string> glob(const std::string&) const override { return {file_.info().path}; }
  std::vector<std::string> list_below(const std::string&) const override { return {}; }

 private:
  DrainedPipe file_;
};

}  // namespace

std::shared_ptr<const FileSystem> file_system_of(std::shared_ptr<Pipe> pipe, MemoryPool& pool) {
  return std::make_shared<PipeFileSystem>(DrainedPipe(std::move(pipe), pool));
}

ByteStreamPtr stream_pipe(std::shared_ptr<Pipe> pipe) { return std::make_unique<PipeStream>(std::move(pipe)); }

std::shared_ptr<Pipe> Pipes::open(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return nullptr;
  const bool is_descriptor = is_pipe_path(path);
  if (!is_descriptor && !S_ISFIFO(status.st_mode)) return nullptr;
  if (S_ISREG(status.st_mode)) return nullptr;
  std::unique_lock lock(mutex_);
  const auto known = pipes_.find(path);
  if (known != pipes_.end() && known->second->info().identity == status.st_ino) return known->second;
  const FileInfo info{.path = path, .modified_nanos = ++num_opened_, .identity = status.st_ino};
  lock.unlock();  // Opening waits for a writer.
  auto pipe = std::make_shared<KeptPipe>(info, pool_);
  lock.lock();
  // A named pipe or a terminal may have something new to say the next time.
  if (is_descriptor && !S_ISCHR(status.st_mode)) pipes_[path] = pipe;
  return pipe;
}

}  // namespace quern
