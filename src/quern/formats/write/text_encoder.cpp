#include "quern/formats/write/text_encoder.h"

#include <utility>

#include "quern/expr/json/json_document.h"
#include "quern/expr/json_text.h"
#include "quern/io/compress.h"

namespace quern {
namespace {

/// Appends a row with its ending. Each block gets a copy, so it may keep state.
using WriteRow = std::function<void(const Batch&, size_t row, std::string&)>;

struct TextLayout {
  std::string header;
  std::string separator;  // Between rows.
  std::string footer;
};

class TextEncoder final : public FileEncoder {
 public:
  TextEncoder(WriteRow write_row, TextLayout layout, Codec codec)
      : write_row_(std::move(write_row)), layout_(std::move(layout)), codec_(codec) {}

  size_t block_rows() const override { return SIZE_MAX; }
  size_t block_bytes() const override { return 1 << 20; }

  ByteArray header(MemoryPool& pool) const override { return packed(layout_.header, pool); }
  ByteArray separator(MemoryPool& pool) const override { return packed(layout_.separator, pool); }
  ByteArray footer(std::span<const std::string>, uint64_t, MemoryPool& pool) const override {
    return packed(layout_.footer, pool);
  }

  EncodedBlock encode(std::span<const Batch> batches, MemoryPool& pool) const override {
    constexpr size_t kScratchBytes = 16 << 10;
    const WriteRow write_row = write_row_;
    ByteArray text(pool);
    text.reserve(block_bytes());
    std::string scratch;
    for (const Batch& batch : batches) {
      for (size_t row = 0; row < batch.size; ++row) {
        if (!layout_.separator.empty() && (row > 0 || &batch != batches.data())) scratch += layout_.separator;
        write_row(batch, row, scratch);
        if (scratch.size() < kScratchBytes) continue;
        text.append(text_bytes(scratch));
        scratch.clear();
      }
    }
    text.append(text_bytes(scratch));
    if (codec_ == Codec::kNone) return {std::move(text)};
    EncodedBlock block{ByteArray(pool)};
    compress(codec_, text, block.bytes);
    return block;
  }

 private:
  ByteArray packed(const std::string& text, MemoryPool& pool) const {
    ByteArray bytes(pool);
    if (!text.empty()) compress(codec_, text_bytes(text), bytes);
    return bytes;
  }

  WriteRow write_row_;
  TextLayout layout_;
  Codec codec_;
};

}  // namespace

std::unique_ptr<FileEncoder> make_csv_encoder(const csv::RowWriter& writer, bool has_header, Codec codec) {
  TextLayout layout;
  if (has_header) writer.append_header(layout.header);
  const auto write_row = [writer = writer](const Batch& batch, size_t row, std::string& out) mutable {
    writer.append_row(batch, row, out);
  };
  return std::make_unique<TextEncoder>(write_row, std::move(layout), codec);
}

std::unique_ptr<FileEncoder> make_json_encoder(const std::vector<Field>& fields, const UtcOffsetAt& offset_at,
                                               bool is_array, Codec codec) {
  std::vector<std::string> keys;
  for (const Field& field : fields) {
    std::string& key = keys.emplace_back(keys.empty() ? "{" : ",");
    append_json_string(field.name, key);
    key += ':';
  }
  const auto write_row = [keys, offset_at, is_array](const Batch& batch, size_t row, std::string& out) {
    for (size_t i = 0; i < keys.size(); ++i) append_json(*batch.columns[i], row, out += keys[i], offset_at);
    out += is_array ? "}" : "}\n";
  };
  return std::make_unique<TextEncoder>(write_row, is_array ? TextLayout{"[\n", ",\n", "\n]\n"} : TextLayout(), codec);
}

}  // namespace quern
