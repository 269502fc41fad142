#include "quern/formats/orc/footer.h"

#include <algorithm>

#include "quern/base/integers.h"
#include "quern/io/protobuf.h"

namespace quern::orc {
namespace {

constexpr std::string_view kMagic = "ORC";
constexpr uint64_t kGuessedTailSize = 16 << 10;
constexpr uint64_t kDefaultChunkSize = 256 << 10;
/// A header cannot state more.
constexpr uint64_t kMaxChunkSize = 1 << 23;
constexpr uint64_t kMaxStripeRows = UINT32_MAX;

struct Postscript {
  uint64_t footer_size = 0;
  uint64_t statistics_size = 0;
};

struct StripePlace {
  uint64_t offset = 0;
  uint64_t index_size = 0;
  uint64_t data_size = 0;
  uint64_t footer_size = 0;
  uint64_t num_rows = 0;
};

Codec codec_of(uint64_t number) {
  constexpr Codec kCodecs[] = {Codec::kNone,     Codec::kDeflate, Codec::kSnappy, Codec::kLzo,
                               Codec::kLz4Block, Codec::kZstd,    Codec::kBrotli};
  if (number >= std::size(kCodecs)) fail(ErrorCode::kNotSupported, "it has the unknown compression {}", number);
  return kCodecs[number];
}

Postscript parse_postscript(std::string_view message, Footer& footer) {
  Postscript postscript;
  std::vector<uint64_t> version;
  footer.compression.chunk_size = kDefaultChunkSize;
  for_each_field(message, [&](const MessageField& field) {
    if (field.number == 1) postscript.footer_size = field.integer;
    if (field.number == 2) footer.compression.codec = codec_of(field.integer);
    if (field.number == 3) footer.compression.chunk_size = std::min(field.integer, kMaxChunkSize);
    if (field.number == 4) field.append_to(version);
    if (field.number == 5) postscript.statistics_size = field.integer;
    if (field.number == 6) footer.writer_version = field.integer;
  });
  if (!version.empty() && version[0] != 0)
    fail(ErrorCode::kNotSupported, "it is in version {} of the format", version[0]);
  return postscript;
}

StripePlace parse_place(std::string_view message) {
  StripePlace place;
  for_each_field(message, [&](const MessageField& field) {
    if (field.number == 1) place.offset = field.integer;
    if (field.number == 2) place.index_size = field.integer;
    if (field.number == 3) place.data_size = field.integer;
    if (field.number == 4) place.footer_size = field.integer;
    if (field.number == 5) place.num_rows = field.integer;
  });
  if (place.num_rows > kMaxStripeRows) {
    fail(ErrorCode::kNotSupported, "a stripe has {} rows, and the limit is {}", place.num_rows, kMaxStripeRows);
  }
  return place;
}

/// Masked columns would be read in place of the encrypted ones.
void refuse_encryption(std::string_view message) {
  for_each_field(message, [](const MessageField& field) {
    if (field.number == 3) fail(ErrorCode::kNotSupported, "it has encrypted columns");
  });
}

std::vector<StripePlace> parse_footer(std::string_view message, Footer& footer) {
  constexpr uint64_t kJulianCalendar = 1;
  std::vector<StripePlace> places;
  std::vector<std::string_view> types;
  std::optional<uint64_t> stated_rows;
  uint64_t num_rows = 0;
  uint64_t calendar = 0;
  for_each_field(message, [&](const MessageField& field) {
    if (field.number == 3) num_rows += places.emplace_back(parse_place(field.bytes)).num_rows;
    if (field.number == 4) types.push_back(field.bytes);
    if (field.number == 6) stated_rows = field.integer;
    if (field.number == 8) footer.rows_per_group = field.integer;
    if (field.number == 9) footer.is_from_java = field.integer == 0;
    if (field.number == 10) refuse_encryption(field.bytes);
    if (field.number == 11) calendar = field.integer;
  });
  if (stated_rows.value_or(num_rows) != num_rows) damaged("the stripes do not have the rows that the footer states");
  footer.is_julian = calendar == kJulianCalendar || (calendar == 0 && footer.is_from_java);
  footer.columns = parse_columns(types);
  return places;
}

/// Takes the stream's bytes from the front of `rest`.
void add_stream(std::string_view message, ByteRange& rest, Stripe& stripe) {
  uint64_t kind = 0;
  uint64_t column = 0;
  uint64_t size = 0;
  for_each_field(message, [&](const MessageField& field) {
    if (field.number == 1) kind = field.integer;
    if (field.number == 2) column = field.integer;
    if (field.number == 3) size = field.integer;
  });
  if (size > rest.size) damaged("a stream lies outside its stripe");
  if (kind <= static_cast<uint64_t>(StreamKind::kRowIndex)) {
    if (column >= stripe.chunks.size()) damaged("a stream belongs to no column");
    stripe.chunks[column].streams[kind] = {rest.offset, size};
  }
  rest = {rest.offset + size, rest.size - size};
}

void parse_encoding(std::string_view message, ColumnChunk& chunk) {
  for_each_field(message, [&](const MessageField& field) {
    if (field.number == 1 && field.integer > static_cast<uint64_t>(ColumnEncoding::kDictionaryV2)) {
      fail(ErrorCode::kNotSupported, "a column has the unknown encoding {}", field.integer);
    }
    if (field.number == 1) chunk.encoding = static_cast<ColumnEncoding>(field.integer);
    if (field.number == 2) chunk.dictionary_size = static_cast<uint32_t>(field.integer);
  });
}

bool has_index(const Footer& footer, const Stripe& stripe) {
  for (size_t column = 0; column < stripe.chunks.size(); ++column) {
    const ColumnChunk& chunk = stripe.chunks[column];
    // A struct without NULLs has no stream to seek in, and some writers give it no index.
    const bool has_streams =
        footer.columns[column].kind != Kind::kStruct || chunk.stream(StreamKind::kPresent).size > 0;
    if (has_streams && chunk.stream(StreamKind::kRowIndex).size == 0) return false;
  }
  return footer.rows_per_group > 0 && footer.rows_per_group < stripe.num_rows;
}

Stripe read_stripe(const StripePlace& place, const Footer& footer, columnar::ReadContext& context) {
  ByteRange streams{place.offset, place.index_size + place.data_size};
  const Buffer bytes = Stream({streams.end(), place.footer_size}, footer.compression, context).take_rest();
  Stripe stripe{place.num_rows, PoolArray<ColumnChunk>(context.pool)};
  stripe.chunks.resize(footer.columns.size(), {});
  size_t num_encodings = 0;
  for_each_field(as_message(bytes), [&](const MessageField& field) {
    if (field.number == 1) add_stream(field.bytes, streams, stripe);
    if (field.number == 2 && num_encodings < stripe.chunks.size()) {
      parse_encoding(field.bytes, stripe.chunks[num_encodings++]);
    }
    if (field.number == 3 && field.bytes != "GMT" && field.bytes != "UTC") stripe.zone = field.bytes;
  });
  if (num_encodings < stripe.chunks.size()) damaged("a column has no encoding");
  stripe.has_index = has_index(footer, stripe);
  return stripe;
}

void place_statistics(Footer& footer) {
  std::vector<std::string_view> stripes;
  for_each_field(as_message(footer.statistics), [&](const MessageField& field) {
    if (field.number == 1) stripes.push_back(field.bytes);
  });
  if (stripes.size() != footer.stripes.size()) return;
  for (size_t i = 0; i < stripes.size(); ++i) {
    PoolArray<ColumnChunk>& chunks = footer.stripes[i].chunks;
    size_t column = 0;
    for_each_field(stripes[i], [&](const MessageField& field) {
      if (field.number == 1 && column < chunks.size()) chunks[column++].statistics = field.bytes;
    });
  }
}

}  // namespace

Footer read_footer(columnar::ReadContext& context) {
  Footer footer{context.file()->info()};
  uint64_t end = footer.file.size;
  if (end <= kMagic.size()) damaged(end == 0 ? "it is empty" : "it is too short");
  context.hold({end - std::min(end, kGuessedTailSize), std::min(end, kGuessedTailSize)});
  if (as_message(context.read({0, kMagic.size()})) != kMagic) damaged("it does not start with \"ORC\"");
  const auto cut_off_end = [&](uint64_t size) {
    if (size > end) damaged("the footer is longer than the file");
    return ByteRange{end -= size, size};
  };

  std::vector<StripePlace> places;
  try {
    const uint8_t postscript_size = *context.read(cut_off_end(1)).data();
    const Postscript postscript = parse_postscript(as_message(context.read(cut_off_end(postscript_size))), footer);
    const Buffer bytes = Stream(cut_off_end(postscript.footer_size), footer.compression, context).take_rest();
    places = parse_footer(as_message(bytes), footer);
    footer.statistics = Stream(cut_off_end(postscript.statistics_size), footer.compression, context).take_rest();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDamagedFile) throw;
    fail(error.code(), "it has no valid footer, so it may be cut off or still being written: {}", error.message());
  }

  uint128_t num_listed = 0;
  for (const StripePlace& place : places) try {
      const uint128_t size = uint128_t{place.index_size} + place.data_size + place.footer_size;
      num_listed += size;
      if (place.offset + size > end || num_listed > end) damaged("it lies outside the file");
      footer.stripes.push_back(read_stripe(place, footer, context));
    } catch (const Error& error) {
      fail(error.code(), "in stripe {}, {}", footer.stripes.size(), error.message());
    }
  place_statistics(footer);
  return footer;
}

}  // namespace quern::orc
