#include "quern/formats/text/text_format.h"

#include <algorithm>
#include <utility>

#include "quern/connector/source_revised.h"

namespace quern {

void TextSampler::sample(const TextFile& file, const RecordLayout& layout,
                         const std::function<size_t(TextChunk)>& visit) {
  constexpr size_t kMinShare = 16 << 10;
  constexpr size_t kMaxChunk = 256 << 10;
  const size_t share = max_bytes_ ? std::max(*max_bytes_ / num_files_, kMinShare) : SIZE_MAX;
  TextChunks chunks(file, layout);
  size_t bytes = 0;
  size_t rows = 0;
  bool has_ended = false;
  while (bytes < share && !has_ended) {
    TextChunk chunk = chunks.next(std::min(share, kMaxChunk), pool_).value();
    bytes += chunk.text.size();
    has_ended = chunk.is_last;
    rows += visit(std::move(chunk));
  }
  is_complete_ = is_complete_ && has_ended;
  const double scale = has_ended ? 1 : std::max(1.0, static_cast<double>(file.info.size) / static_cast<double>(bytes));
  estimated_rows_ += static_cast<double>(rows) * scale;
}

void fail_outgrown(const std::string& place, const std::string& problem) {
  throw SourceRevised(fmt::format(
      "{}: {}, as guessed from the first rows. Read it with sample_size = -1 to guess from all rows", place, problem));
}

}  // namespace quern
