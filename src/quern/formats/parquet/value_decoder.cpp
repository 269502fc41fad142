#include "quern/formats/parquet/value_decoder.h"

#include <algorithm>
#include <array>
#include <bit>

#include "quern/expr/json/check_json.h"
#include "quern/formats/column_reader.h"
#include "quern/formats/kernels.h"
#include "quern/formats/parquet/conversion.h"
#include "quern/formats/parquet/encodings.h"
#include "quern/formats/utf8.h"
#include "quern/vector/compress_kernels.h"
#include "quern/vector/inherit.h"

namespace quern::parquet {
namespace {

using Words = std::array<uint64_t, 2>;

/// By a text's size, or one more than fits inline: which bytes from its stored size on belong to its StringRef.
constexpr auto kStringMasks = [] {
  std::array<Words, StringRef::kInlineSize + 2> masks{};
  for (size_t size = 0; size < masks.size(); ++size) {
    const size_t num_bits = 8 * (sizeof(uint32_t) + size);
    masks[size] = {bits::low_mask(num_bits), bits::low_mask(num_bits - std::min<size_t>(num_bits, 64))};
  }
  return masks;
}();

/// A plain value is laid out as an inline StringRef is: its size, then its bytes.
StringRef to_string_ref(Bytes text) {
  constexpr size_t kAhead = 1024;  // Each size is found from the one before, so a cache miss would stop everything.
  __builtin_prefetch(text.data() + kAhead);
  const Words& mask = kStringMasks[std::min(text.size(), kStringMasks.size() - 1)];
  const auto stored = load_unaligned<Words>(text.data() - sizeof(uint32_t));
  uint64_t tail = stored[1] & mask[1];
  asm("" : "+r"(tail));  // With both at hand the compiler selects one; a branch would mispredict.
  if (text.size() > StringRef::kInlineSize) tail = reinterpret_cast<uintptr_t>(text.data());
  return std::bit_cast<StringRef>(Words{stored[0] & mask[0], tail});
}

/// As check_utf8, for all of the strings whose sizes and text are `plain`. One sweep settles most.
bool check_plain_text(const Vector& strings, Bytes plain) {
  const size_t num_high = kernels::count_non_ascii(plain.data(), plain.size());
  if (num_high == 0) return true;
  size_t in_sizes = 0;
  for (const StringRef& text : std::span(strings.values<StringRef>(), strings.size())) {
    in_sizes += std::popcount(text.size() & 0x80808080);
  }
  if (in_sizes == num_high) return true;
  // Sizes that pass as ASCII keep the characters of neighbours apart.
  if (in_sizes == 0 && is_utf8({reinterpret_cast<const char*>(plain.data()), plain.size()})) return false;
  return check_utf8(strings);
}

void pick_fixed(const uint8_t* values, size_t width, Picks picks, uint8_t* out) {
  const auto copy_each = [&](auto bytes) {  // Copying more than the width is harmless, as later copies overwrite it.
    for (size_t i = 0; i < picks.size(); ++i) std::memcpy(out + i * width, values + picks[i] * width, bytes);
  };
  if (width <= 8) return copy_each(std::integral_constant<size_t, 8>());
  if (width <= 16) return copy_each(std::integral_constant<size_t, 16>());
  copy_each(width);
}

void skip_byte_arrays(ByteReader& input, size_t count) {
  for (size_t i = 0; i < count; ++i) input.take_prefixed();
}

/// Calls visit(index in the result, bytes) for the picked values, or else for all.
template <typename Visit>
void for_each_byte_array(ByteReader& shared_input, size_t count, const std::optional<Picks>& picks,
                         const Visit& visit) {
  ByteReader input = shared_input;  // A copy can stay in registers.
  if (picks) {
    size_t passed = 0;
    for (size_t i = 0; i < picks->size(); passed = (*picks)[i++] + 1) {
      skip_byte_arrays(input, (*picks)[i] - passed);
      visit(i, input.take_prefixed());
    }
    skip_byte_arrays(input, count - passed);
  } else {
    for (size_t i = 0; i < count; ++i) visit(i, input.take_prefixed());
  }
  shared_input = input;
}

}  // namespace

ValueDecoder::ValueDecoder(const ChunkContext& context, const Leaf& leaf, const ColumnChunk& chunk)
    : context_(context), leaf_(leaf), pages_(context.input, leaf, chunk) {}

Page ValueDecoder::open(const PageHeader& header) {
  page_ = {};  // Its memory can serve the next page.
  stream_.reset();
  has_codes_ = header.encoding == PageEncoding::kDictionary || header.encoding == PageEncoding::kPlainDictionary;
  if (!has_codes_) {
    dictionary_ = nullptr;  // Writers that give up on a dictionary rarely return to it.
  } else if (!dictionary_) {
    load_dictionary();
  }
  Page page = pages_.load(header);
  if (has_codes_) {
    page_ = std::move(page.values);
    ByteReader input(bytes_of(page_));
    const size_t width = input.remaining() > 0 ? input.byte() : 0;
    codes_ = HybridDecoder(input.rest(), width, dictionary_size_);
  } else if (header.encoding == PageEncoding::kPlain && leaf_.physical != Physical::kBoolean) {
    open_plain(std::move(page.values));
    stream_ = std::move(page.stream);
    value_bytes_ = leaf_.width > 0 ? leaf_.width : ceil_div(header.uncompressed_size, header.num_values);
  } else {
    HybridDecoder levels = level_decoder(page.definitions, leaf_.max_definition);
    const size_t count = count_values(levels, leaf_.max_definition, header.num_values, context_.pool);
    open_plain(to_plain(page.values, header.encoding, leaf_, count, context_.pool));
  }
  page.values = {};
  return page;
}

void ValueDecoder::open_plain(Buffer values) {
  page_ = std::move(values);
  plain_ = ByteReader(bytes_of(page_));
}

void ValueDecoder::load_dictionary() {
  if (!pages_.dictionary()) damaged("a page refers to a dictionary that is missing");
  const PageHeader& header = *pages_.dictionary();
  if (header.encoding != PageEncoding::kPlain && header.encoding != PageEncoding::kPlainDictionary) {
    damaged("the dictionary has an unknown encoding");
  }
  dictionary_size_ = header.num_values;
  open_plain(to_plain(pages_.load(header).values, PageEncoding::kPlain, leaf_, dictionary_size_, context_.pool));
  dictionary_ = read_plain(dictionary_size_, std::nullopt);
  // For a large dictionary it is cheaper to measure the rows that pass the filters.
  constexpr size_t kMaxMeasured = 16'384;
  if (dictionary_size_ <= kMaxMeasured) dictionary_ = with_bounds(dictionary_);
  page_ = {};
}

template <typename Work>
auto ValueDecoder::with_values(size_t count, const Work& work) {
  constexpr size_t kLeastRead = 128 << 10;
  // Byte arrays do not state their total size, so it is guessed, and doubled while that was too little.
  for (size_t wanted = count * value_bytes_ / 4 * 5 + 1; stream_ && stream_->remaining() > 0;
       wanted = 2 * plain_.remaining()) {
    if (plain_.remaining() < wanted) {
      open_plain(stream_->next(plain_.rest(), std::min(std::max(wanted, kLeastRead), stream_->remaining())));
    }
    const ByteReader start = plain_;
    try {
      return work();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDamagedFile) throw;
      plain_ = start;
    }
  }
  return work();
}

VectorPtr ValueDecoder::read(size_t count, const std::optional<Picks>& picks) {
  return has_codes_ ? read_codes(count, picks) : with_values(count, [&] { return read_plain(count, picks); });
}

void ValueDecoder::skip(size_t count) {
  constexpr size_t kBytesPerStep = 128 << 10;
  if (has_codes_) return codes_.skip(count);
  for (size_t step = 0; count > 0; count -= step) {
    step = stream_ ? std::min(count, kBytesPerStep / value_bytes_ + 1) : count;
    with_values(step, [&] { skip_plain(step); });
  }
}

void ValueDecoder::skip_plain(size_t count) {
  if (leaf_.width == 0) {
    skip_byte_arrays(plain_, count);
  } else {
    plain_.take(count * leaf_.width);
  }
}

VectorPtr ValueDecoder::read_codes(size_t count, const std::optional<Picks>& picks) {
  const size_t size = picks ? picks->size() : count;
  Buffer codes = Buffer::of<uint32_t>(size, context_.pool);
  if (picks) {
    codes_.read_picked(count, *picks, codes.as<uint32_t>());
  } else {
    codes_.read(count, codes.as<uint32_t>());
  }
  return Vector::dictionary(dictionary_, std::move(codes), size);
}

MutableVectorPtr ValueDecoder::read_plain(size_t count, const std::optional<Picks>& picks) {
  const uint8_t* begin = plain_.rest().data();
  MutableVectorPtr vector = leaf_.width == 0 ? read_byte_arrays(count, picks) : read_fixed(count, picks);
  if (leaf_.type.storage() != Storage::kString) return vector;
  vector->keep_alive(page_);
  if (leaf_.type == TypeId::kBlob) return vector;
  const Bytes plain(begin, plain_.rest().data());
  vector->set_ascii(leaf_.width == 0 && !picks ? check_plain_text(*vector, plain)
                                               : kernels::is_ascii(plain.data(), plain.size()) || check_utf8(*vector));
  check_json(vector, context_.pool);
  return vector;
}

MutableVectorPtr ValueDecoder::read_fixed(size_t count, const std::optional<Picks>& picks) {
  const size_t width = leaf_.width;
  Buffer stored = page_.slice(plain_.take(count * width).data() - page_.data(), count * width);
  if (picks) {
    count = picks->size();
    Buffer picked = Buffer::allocate(count * width, context_.pool);
    pick_fixed(stored.data(), width, *picks, picked.data());
    stored = std::move(picked);
  }
  if (leaf_.conversion == Conversion::kNone && reinterpret_cast<uintptr_t>(stored.data()) % width == 0) {
    return Vector::flat(leaf_.type, count, std::move(stored));
  }
  MutableVectorPtr vector = Vector::flat(leaf_.type, count, context_.pool);
  convert_values(leaf_, {stored.data(), width, count}, context_.truncates_nanoseconds, vector->mutable_values<void>());
  if (leaf_.conversion == Conversion::kBytes) vector->keep_alive(stored);
  return vector;
}

MutableVectorPtr ValueDecoder::read_byte_arrays(size_t count, const std::optional<Picks>& picks) {
  if (count > plain_.remaining() / sizeof(uint32_t)) damaged("a page has too few values");
  MutableVectorPtr vector = Vector::flat(leaf_.type, picks ? picks->size() : count, context_.pool);
  if (leaf_.conversion == Conversion::kBytes) {
    auto* strings = vector->mutable_values<StringRef>();
    for_each_byte_array(plain_, count, picks, [=](size_t i, Bytes bytes) { strings[i] = to_string_ref(bytes); });
  } else {
    const size_t width = storage_width(leaf_.type.storage());
    for_each_byte_array(plain_, count, picks, [&](size_t i, Bytes bytes) {
      convert_values(leaf_, {bytes.data(), bytes.size(), 1}, false, vector->mutable_values<uint8_t>() + i * width);
    });
  }
  return vector;
}

const VectorPtr& ValueDecoder::dictionary_with_null() {
  if (dictionary_->size() > dictionary_size_) return dictionary_;
  const size_t width = storage_width(leaf_.type.storage());
  const MutableVectorPtr longer = Vector::flat(leaf_.type, dictionary_size_ + 1, context_.pool);
  auto* end = std::copy_n(dictionary_->values<uint8_t>(), dictionary_size_ * width, longer->mutable_values<uint8_t>());
  std::fill_n(end, width, 0);
  longer->set_null(dictionary_size_, context_.pool);
  inherit(*with_bounds(dictionary_), *longer);
  return dictionary_ = longer;
}

VectorPtr ValueDecoder::add_nulls(const VectorPtr& values, const Buffer& present, size_t num_rows) {
  if (values->size() == num_rows) return values;
  if (values->is_dictionary()) {
    Buffer codes = Buffer::of<uint32_t>(num_rows, context_.pool);
    kernels::expand(values->indices(), sizeof(uint32_t), present.as<uint64_t>(), num_rows,
                    static_cast<uint32_t>(dictionary_size_), codes.data());
    return Vector::dictionary(dictionary_with_null(), std::move(codes), num_rows);
  }
  return spread_flat(values, present, num_rows, context_.pool);
}

size_t count_values(HybridDecoder& levels, uint32_t max_level, size_t num_levels, MemoryPool& pool) {
  if (max_level == 0 || num_levels == 0) return num_levels;
  if (max_level == 1) return levels.count_ones(num_levels);
  constexpr size_t kStep = 1024;
  PoolArray<uint32_t> some(pool, kStep);
  size_t count = 0;
  for (size_t left = num_levels; left > 0; left -= some.size()) {
    some.resize(std::min(left, kStep));
    levels.read(some.size(), some.data());
    count += std::count(some.begin(), some.end(), max_level);
  }
  return count;
}

HybridDecoder level_decoder(const Buffer& levels, uint32_t max_level) {
  return {bytes_of(levels), static_cast<size_t>(std::bit_width(max_level)), size_t{max_level} + 1};
}

}  // namespace quern::parquet
