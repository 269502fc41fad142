// formats/csv/sniffer.h: finds a file's dialect, title and header from its first lines.
//
// A row is passed over only if it looks like a title and a header follows, so that no row of data is lost.
#pragma once

#include <string>
#include <vector>

#include "quern/formats/csv/options.h"
#include "quern/formats/csv/tokenizer.h"
#include "quern/formats/text/text_chunks.h"

namespace quern::csv {

struct FileShape {
  Dialect dialect;
  std::vector<std::string> names;  // Unique, and none if the file has no rows at all.
  RecordLayout layout;
};

FileShape sniff(const TextFile& file, const Options& options, MemoryPool& pool);

}  // namespace quern::csv
