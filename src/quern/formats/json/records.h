// formats/json/records.h: finds the records of a JSON file: its lines, the elements of its one array, or values that
// follow one another over several lines.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "quern/expr/json/json_document.h"
#include "quern/formats/text/text_chunks.h"

namespace quern::json {

enum class Framing : uint8_t { kLines, kArray, kValues };

struct FileShape {
  Framing framing = Framing::kLines;
  RecordLayout layout;
};

FileShape sniff(const TextFile& file, std::optional<Framing> given, MemoryPool& pool);

/// The records of one chunk. Malformed JSON throws, with its line.
class Records {
 public:
  Records(TextChunk chunk, Framing framing, JsonParser& parser)
      : chunk_(std::move(chunk)), framing_(framing), parser_(parser), rest_(chunk_.text) {}

  const TextChunk& chunk() const { return chunk_; }
  /// Valid until the next call; null at the end.
  const JsonNode* next();
  /// Of the last record.
  std::string_view text() const { return text_; }

 private:
  void skip_comma();

  TextChunk chunk_;
  Framing framing_;
  JsonParser& parser_;
  std::string_view rest_;
  std::string_view text_;
  bool is_closed_ = false;
};

}  // namespace quern::json
