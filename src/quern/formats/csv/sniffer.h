// formats/csv/sniffer.h: finds a file's dialect, title and header from its first lines.
//
// A row is passed over only if it looks like a title and a header follows, so that no row of data is lost.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "quern/formats/csv/options.h"
#include "quern/formats/csv/tokenizer.h"
#include "quern/formats/text/text_chunks.h"

namespace quern::csv {

struct FileShape {
  Dialect dialect;
  std::vector<std::string> names;  // Unique, and none if the file has no rows at all.
  std::vector<bool> is_never_null;
  size_t num_named = 0;  // After them, the header has only empty cells.
  size_t num_skipped_rows = 0;
  bool has_header = false;
  bool has_returns = false;  // Whether its first row ends in a carriage return and a line feed.
  bool skips_empty_rows = false;
  RecordLayout layout;
  std::string preamble;  // The bytes before the rows, if a file that starts with them may be taken to be alike.
};
using FileShapePtr = std::shared_ptr<const FileShape>;

/// `last`, which may be null, is that of the file before, and is the answer if this one starts the same way.
FileShapePtr sniff(TextChunks& file, const Options& options, const FileShapePtr& last, MemoryPool& pool);

/// Throws if a row in the text of `tokens`, which lies in the chunk, has a comment character whose meaning is open.
void require_clear_comments(const Tokens& tokens, std::string_view text, const TextChunk& chunk,
                            const Options& options);

}  // namespace quern::csv
