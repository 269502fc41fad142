#include "quern/base/byte_size.h"
#include "quern/expr/parse_text.h"
#include "quern/formats/parquet/write/encoder.h"

#include <algorithm>

namespace quern::parquet {
namespace {

std::optional<int> parse_level(const NamedOptions& given, Codec codec) {
  constexpr int kFastZstd = 1;  // Pages are small, so higher levels gain little for their time.
  const bool is_zstd = codec == Codec::kZstd;
  const std::optional<int64_t> level = given.integer("compression_level");
  if (!level) return is_zstd ? std::optional(kFastZstd) : std::nullopt;
  if (is_zstd ? *level < -131'072 || *level > 22 : codec != Codec::kGzip || *level < 1 || *level > 12) {
    fail(ErrorCode::kBinder,
         "COMPRESSION_LEVEL is up to 22 for zstd and from 1 to 12 for gzip; other codecs have none");
  }
  return static_cast<int>(*level);
}

std::vector<std::pair<std::string, std::string>> parse_key_values(const Value& pairs) {
  if (pairs.type() != TypeId::kStruct || pairs.is_null()) {
    fail(ErrorCode::kBinder, "KV_METADATA takes a struct such as {{'key': 'value'}}, not {}", pairs.to_string());
  }
  std::vector<std::pair<std::string, std::string>> parsed;
  for (const Value& value : pairs.children()) {
    const std::string& key = pairs.type().fields()[parsed.size()].name;
    if (value.is_null()) fail(ErrorCode::kBinder, "The value of \"{}\" in KV_METADATA is NULL", key);
    parsed.emplace_back(key, value.type() == TypeId::kBlob ? value.bytes() : value.to_string());
  }
  return parsed;
}

}  // namespace

std::vector<std::string> WriterOptions::names() {
  // DuckDB's DICTIONARY_SIZE_LIMIT and PARQUET_VERSION choose among encodings, and so change no value.
  return {"bloom_filter_columns",
          "bloom_filter_false_positive_ratio",
          "codec",
          "compression_level",
          "dictionary_size_limit",
          "kv_metadata",
          "parquet_version",
          "row_group_size",
          "row_group_size_bytes"};
}

WriterOptions WriterOptions::parse(const NamedOptions& given, Codec codec) {
  WriterOptions options{.codec = codec,
                        .level = parse_level(given, codec),
                        .bloom_filter_columns = given.texts({"bloom_filter_columns"})};
  if (const std::optional<int64_t> size = given.integer("row_group_size")) {
    if (*size < 1) fail(ErrorCode::kBinder, "ROW_GROUP_SIZE must be at least 1");
    options.row_group_size = *size;
  }
  if (const Value* size = given.find({"row_group_size_bytes"})) {
    const size_t bytes = parse_byte_size(size->to_string() + (size->type().is_integer() ? "B" : "")).value_or(0);
    if (bytes == 0)
      fail(ErrorCode::kBinder, "ROW_GROUP_SIZE_BYTES takes a size such as '64MB', not {}", size->to_string());
    options.row_group_bytes = std::min(options.row_group_bytes, bytes);
  }
  if (const Value* ratio = given.find({"bloom_filter_false_positive_ratio"})) {
    options.false_positive_ratio = parse_floating<double>(ratio->to_string()).value_or(0);
    const bool is_share = options.false_positive_ratio > 0 && options.false_positive_ratio < 1;
    if (!is_share) fail(ErrorCode::kBinder, "BLOOM_FILTER_FALSE_POSITIVE_RATIO lies between 0 and 1");
  }
  if (const Value* pairs = given.find({"kv_metadata"})) options.key_values = parse_key_values(*pairs);
  return options;
}

}  // namespace quern::parquet
