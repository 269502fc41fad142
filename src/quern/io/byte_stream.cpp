#include "quern/io/byte_stream.h"

#include <iconv.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "quern/base/error.h"
#include "quern/memory/pool_array.h"

namespace quern {
namespace {

constexpr size_t kBlockSize = 128 << 10;

class FileStream final : public ByteStream {
 public:
  explicit FileStream(std::shared_ptr<const File> file) : file_(std::move(file)) {}

  size_t read(std::span<uint8_t> bytes) override {
    const size_t count = std::min<uint64_t>(bytes.size(), file_->info().size - offset_);
    if (count > 0) file_->read_at(std::exchange(offset_, offset_ + count), bytes.first(count));
    return count;
  }

 private:
  std::shared_ptr<const File> file_;
  uint64_t offset_ = 0;
};

/// Feeds blocks of one stream through a library's converter.
class ConvertingStream : public ByteStream {
 public:
  ConvertingStream(ByteStreamPtr input, MemoryPool& pool)
      : input_(std::move(input)),
        input_block_(Buffer::allocate(kBlockSize, pool)),
        output_block_(Buffer::allocate(kBlockSize, pool)) {}

  size_t read(std::span<uint8_t> bytes) final {
    size_t done = 0;
    while (done < bytes.size() && (!converted_.empty() || convert_block())) {
      const size_t count = std::min(converted_.size(), bytes.size() - done);
      std::copy_n(converted_.begin(), count, &bytes[done]);
      converted_ = converted_.subspan(count);
      done += count;
    }
    return done;
  }

 private:
  /// Moves both spans past what it used. Returns whether the input may end here.
  virtual bool convert(std::span<uint8_t>& from, std::span<uint8_t>& to) = 0;

  bool convert_block() {
    while (true) {
      if (!pending_.empty() || !may_end_) {
        std::span<uint8_t> room(output_block_.data(), kBlockSize);
        const size_t before = pending_.size();
        may_end_ = convert(pending_, room);
        converted_ = {output_block_.data(), kBlockSize - room.size()};
        if (!converted_.empty()) return true;
        if (pending_.size() < before) continue;
      }
      if (refill()) continue;
      if (!may_end_ || !pending_.empty()) fail(ErrorCode::kDamagedFile, "the data is cut short");
      return false;
    }
  }

  bool refill() {
    uint8_t* block = input_block_.data();
    const size_t kept = pending_.size();
    if (kept > 0) std::memmove(block, pending_.data(), kept);
    pending_ = {block, kept + input_->read({block + kept, kBlockSize - kept})};
    return pending_.size() > kept;
  }

  ByteStreamPtr input_;
  Buffer input_block_;
  Buffer output_block_;
  std::span<uint8_t> pending_;
  std::span<uint8_t> converted_;
  bool may_end_ = true;
};

class GzipStream final : public ConvertingStream {
 public:
  GzipStream(ByteStreamPtr input, MemoryPool& pool) : ConvertingStream(std::move(input), pool) {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&state_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { inflateEnd(&state_); }

 private:
  bool convert(std::span<uint8_t>& from, std::span<uint8_t>& to) override {
    state_.next_in = from.data();
    state_.avail_in = static_cast<uInt>(from.size());
    state_.next_out = to.data();
    state_.avail_out = static_cast<uInt>(to.size());
    const int status = inflate(&state_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      fail(ErrorCode::kDamagedFile, "bad gzip data: {}", state_.msg != nullptr ? state_.msg : zError(status));
    }
    from = from.last(state_.avail_in);
    to = to.last(state_.avail_out);
    return status == Z_STREAM_END && inflateReset(&state_) == Z_OK;
  }

  z_stream state_{};
};

class ZstdStream final : public ConvertingStream {
 public:
  ZstdStream(ByteStreamPtr input, MemoryPool& pool) : ConvertingStream(std::move(input), pool) {
    if (!state_) throw std::bad_alloc();
  }

 private:
  bool convert(std::span<uint8_t>& from, std::span<uint8_t>& to) override {
    ZSTD_inBuffer in{from.data(), from.size(), 0};
    ZSTD_outBuffer out{to.data(), to.size(), 0};
    const size_t status = ZSTD_decompressStream(state_.get(), &out, &in);
    if (ZSTD_isError(status) != 0) fail(ErrorCode::kDamagedFile, "bad zstd data: {}", ZSTD_getErrorName(status));
    from = from.subspan(in.pos);
    to = to.subspan(out.pos);
    return status == 0;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Utf8Stream final : public ConvertingStream {
 public:
  Utf8Stream(ByteStreamPtr input, const std::string& encoding, MemoryPool& pool)
      : ConvertingStream(std::move(input), pool), encoding_(encoding), state_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<intptr_t>(state_) == -1)
      fail(ErrorCode::kInvalidInput, "the encoding \"{}\" is not known", encoding);
  }
  ~Utf8Stream() override { iconv_close(state_); }

 private:
  bool convert(std::span<uint8_t>& from, std::span<uint8_t>& to) override {
    auto* in = reinterpret_cast<char*>(from.data());
    auto* out = reinterpret_cast<char*>(to.data());
    size_t in_left = from.size();
    size_t out_left = to.size();
    const bool is_invalid = iconv(state_, &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ;
    offset_ += from.size() - in_left;
    if (is_invalid) fail(ErrorCode::kInvalidInput, "byte {} is not valid {}", offset_, encoding_);
    from = from.last(in_left);
    to = to.last(out_left);
    return true;
  }

  std::string encoding_;
  iconv_t state_;
  uint64_t offset_ = 0;
};

class PipedFile final : public File {
 public:
  PipedFile(const std::string& path, PoolArray<uint8_t> bytes) : info_{path, bytes.size()}, bytes_(std::move(bytes)) {}

  const FileInfo& info() const override { return info_; }
  void read_at(uint64_t offset, std::span<uint8_t> bytes) const override {
    QUERN_CHECK(offset + bytes.size() <= bytes_.size());
    std::copy_n(bytes_.data() + offset, bytes.size(), bytes.begin());
  }

 private:
  FileInfo info_;
  PoolArray<uint8_t> bytes_;
};

}  // namespace

ByteStreamPtr stream_file(std::shared_ptr<const File> file) { return std::make_unique<FileStream>(std::move(file)); }
ByteStreamPtr stream_gzip(ByteStreamPtr input, MemoryPool& pool) {
  return std::make_unique<GzipStream>(std::move(input), pool);
}
ByteStreamPtr stream_zstd(ByteStreamPtr input, MemoryPool& pool) {
  return std::make_unique<ZstdStream>(std::move(input), pool);
}

ByteStreamPtr stream_as_utf8(ByteStreamPtr input, const std::string& encoding, MemoryPool& pool) {
  return std::make_unique<Utf8Stream>(std::move(input), encoding == "latin-1" ? "latin1" : encoding, pool);
}

bool is_pipe_path(const std::string& path) { return path == "/dev/stdin" || path.starts_with("/dev/fd/"); }

std::shared_ptr<const File> read_pipe(const std::string& path, MemoryPool& pool) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> pipe(std::fopen(path.c_str(), "rbe"), std::fclose);
  PoolArray<uint8_t> bytes(pool);
  while (pipe && std::feof(pipe.get()) == 0 && std::ferror(pipe.get()) == 0) {
    bytes.reserve(bytes.size() + kBlockSize);
    bytes.resize(bytes.size() + std::fread(bytes.end(), 1, kBlockSize, pipe.get()));
  }
  if (!pipe || std::ferror(pipe.get()) != 0)
    fail(ErrorCode::kIo, "Cannot read \"{}\": {}", path, std::generic_category().message(errno));
  return std::make_shared<PipedFile>(path, std::move(bytes));
}

}  // namespace quern
