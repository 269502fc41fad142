// Reads Presto's SerializedPage, with every encoding that stands for a column, LZ4 and checksums.
#include <libdeflate.h>

#include <algorithm>
#include <string>

#include "quern/formats/kernels.h"
#include "quern/formats/pages/bytes.h"
#include "quern/formats/pages/columns.h"
#include "quern/formats/pages/layouts.h"
#include "quern/formats/pages/presto_encodings.h"
#include "quern/formats/utf8.h"
#include "quern/io/codec.h"
#include "quern/vector/value.h"
#include "quern/vector/vector_ops.h"

namespace quern::pages {
namespace {

constexpr uint8_t kCompressed = 1;
constexpr uint8_t kEncrypted = 2;
constexpr uint8_t kChecksummed = 4;
constexpr size_t kDictionaryIdSize = 24;
constexpr int kMaxWrappers = 8;  // DICTIONARY and RLE, one inside the other.

size_t offset_at(const uint8_t* offsets, size_t index) { return load_unaligned<uint32_t>(offsets + index * 4); }

/// Requires a `count` above 0.
void check_offsets(const uint8_t* offsets, size_t count, size_t limit) {
  unsigned falls = 0;
  for (size_t i = 1; i < count; ++i)
    falls |= load_unaligned<uint32_t>(offsets + i * 4) < load_unaligned<uint32_t>(offsets + i * 4 - 4) ? 1 : 0;
  if (falls != 0 || offset_at(offsets, count - 1) > limit) damaged("offsets are out of order or out of range");
}

class ColumnReader {
 public:
  ColumnReader(PageCursor& cursor, MemoryPool& pool) : cursor_(cursor), pool_(pool) {}

  VectorPtr read(const Type& type, int num_wrappers = 0) {
    const size_t length = cursor_.read_count();
    const std::string_view encoding(reinterpret_cast<const char*>(cursor_.take(length)), length);
    if (encoding == "RLE" || encoding == "DICTIONARY") {
      if (num_wrappers == kMaxWrappers) damaged("over {} dictionaries and runs lie inside each other", kMaxWrappers);
      const size_t size = cursor_.read_count();
      const VectorPtr entries = read(type, num_wrappers + 1);
      return encoding == "RLE" ? repeat(entries, size) : read_indices(entries, size);
    }
    if (encoding != presto::encoding_of(type)) {
      constexpr size_t kShown = 32;
      damaged("the encoding is \"{}\", but {} needs {}",
              Value::from_bytes(TypeId::kBlob, std::string(encoding.substr(0, kShown))).to_string(), type.to_string(),
              presto::encoding_of(type));
    }
    const VectorPtr flat = type == TypeId::kStruct              ? read_structs(type)
                           : type.is_nested()                   ? read_lists(type)
                           : type.storage() == Storage::kString ? read_text(type)
                                                                : read_values(type);
    check_values(*flat, pool_);
    return flat;
  }

 private:
  struct Nulls {
    Buffer validity;  // Empty if there are none.
    size_t num_present;
  };

  Nulls read_nulls(size_t size) {
    if (cursor_.read<uint8_t>() == 0) return {{}, size};
    const uint8_t* flags = cursor_.take(ceil_div<size_t>(size, 8));
    const Buffer validity = Buffer::of<uint64_t>(bits::num_words(size), pool_);
    for (size_t word = 0; word < bits::num_words(size); ++word)
      validity.as<uint64_t>()[word] = presto::flip_flags(load_unaligned<uint64_t>(flags + word * 8));
    const size_t num_present = bits::count(validity.as<uint64_t>(), size);
    return {num_present < size ? validity : Buffer(), num_present};
  }

  VectorPtr repeat(const VectorPtr& value, size_t size) {
    if (value->size() != 1) damaged("a run has {} values, not one", value->size());
    return Vector::constant(flatten(value, pool_), size);
  }

  VectorPtr read_indices(const VectorPtr& entries, size_t size) {
    const uint8_t* stored = cursor_.take(size * 4);
    cursor_.take(kDictionaryIdSize);
    const Buffer indices = Buffer::of<uint32_t>(size, pool_);
    std::memcpy(indices.data(), stored, indices.size());
    const Rows rows(indices.as<uint32_t>(), size);
    if (size > 0 && *std::ranges::max_element(rows) >= entries->size()) damaged("an index is outside its dictionary");
    return entries->is_flat() && size > 0 ? Vector::dictionary(entries, indices, size) : take(entries, rows, pool_);
  }

  VectorPtr read_values(const Type& type) {
    const size_t size = cursor_.read_count();
    const auto [validity, count] = read_nulls(size);
    const size_t num_bytes = count * storage_width(type.storage());
    const uint8_t* stored = cursor_.take(num_bytes);
    const MutableVectorPtr present = Vector::flat(type, count, pool_);
    if (presto::has_sign_and_magnitude(type)) {
      uint128_t* values = present->mutable_values<uint128_t>();
      for (size_t i = 0; i < count; ++i) values[i] = presto::flip_sign_form(load_unaligned<uint128_t>(stored + i * 16));
    } else {
      std::memcpy(present->mutable_values<void>(), stored, num_bytes);
    }
    return spread(present, validity, size, pool_);
  }

  VectorPtr read_text(const Type& type) {
    const size_t size = cursor_.read_count();
    const uint8_t* ends = cursor_.take(size * 4);
    Buffer validity = read_nulls(size).validity;
    const Buffer text = cursor_.take_shared(cursor_.read_count());
    if (size > 0) check_offsets(ends, size, text.size());
    const MutableVectorPtr strings = Vector::flat(type, size, pool_);
    StringRef* __restrict out = strings->mutable_values<StringRef>();
    const char* start = text.as<char>();
    for (size_t row = 0, begin = 0; row < size; begin = offset_at(ends, row++))
      out[row] = StringRef::from_padded(start + begin, offset_at(ends, row) - begin);
    // Functions also run over the text behind a NULL, which is not checked.
    if (validity) bits::for_each<false>(validity.as<uint64_t>(), size, [out](size_t row) { out[row] = {}; });
    strings->set_validity(std::move(validity));
    strings->keep_alive(text);
    if (type == TypeId::kBlob) return strings;
    strings->set_ascii(kernels::is_ascii(text.data(), text.size()));
    if (!strings->is_ascii()) check_utf8(*strings);
    return strings;
  }

  VectorPtr read_lists(const Type& type) {
    const VectorPtr elements = type == TypeId::kMap ? read_entries(type) : read(type.element());
    const size_t size = cursor_.read_count();
    const uint8_t* offsets = cursor_.take((size + 1) * 4);
    check_offsets(offsets, size + 1, elements->size());
    const MutableVectorPtr lists = Vector::flat(type, size, pool_);
    lists->set_validity(read_nulls(size).validity);
    for (size_t row = 0; row < size; ++row) {
      const auto begin = static_cast<uint32_t>(offset_at(offsets, row));
      const auto end = static_cast<uint32_t>(offset_at(offsets, row + 1));
      lists->mutable_values<ListEntry>()[row] = {begin, lists->is_null(row) ? 0 : end - begin};
    }
    lists->set_children({elements});
    return lists;
  }

  VectorPtr read_entries(const Type& map) {
    VectorPtr keys = read(map.element().fields()[0].type);
    VectorPtr values = read(map.element().fields()[1].type);
    cursor_.take(static_cast<size_t>(std::max(cursor_.read<int32_t>(), 0)) * 4);  // Presto's hash table.
    return make_entries(map, std::move(keys), std::move(values));
  }

  VectorPtr read_structs(const Type& type) {
    if (const size_t count = cursor_.read_count(); count != type.fields().size())
      damaged("a row has {} fields, but {} needs {}", count, type.to_string(), type.fields().size());
    std::vector<VectorPtr> fields;
    for (const Field& field : type.fields()) fields.push_back(read(field.type));
    const size_t size = cursor_.read_count();
    cursor_.take((size + 1) * 4);  // The offsets follow from the NULLs.
    const auto [validity, count] = read_nulls(size);
    for (const VectorPtr& field : fields) {
      if (field->size() != count) damaged("a field has {} rows, not {}", field->size(), count);
    }
    const MutableVectorPtr present = Vector::flat(type, count, Buffer());
    present->set_children(std::move(fields));
    return spread(present, validity, size, pool_);
  }

  PageCursor& cursor_;
  MemoryPool& pool_;
};

}  // namespace

Batch read_presto(Types types, const Buffer& page, MemoryPool& pool) {
  PageCursor header(page);
  Batch batch{header.read_count()};
  const auto flags = header.read<uint8_t>();
  const size_t full_size = header.read_count();
  const size_t stored_size = header.read_count();
  const auto checksum = header.read<uint64_t>();
  const Buffer stored = header.take_shared(stored_size);
  header.expect_end();
  if (flags > (kCompressed | kEncrypted | kChecksummed)) damaged("it has the unknown flags {}", flags);
  if ((flags & kEncrypted) != 0) fail(ErrorCode::kNotSupported, "it is encrypted");
  uint32_t expected = 0;
  if ((flags & kChecksummed) != 0) {  // Of the body, the flags, the rows and the size before compression.
    expected = libdeflate_crc32(crc32_of({stored.data(), stored.size()}), &flags, 1);
    expected = libdeflate_crc32(libdeflate_crc32(expected, page.data(), 4), page.data() + 5, 4);
  }
  if (checksum != expected) damaged("its checksum is wrong");
  const bool is_compressed = (flags & kCompressed) != 0;
  if (!is_compressed && full_size != stored_size) damaged("its two sizes differ, though it is not compressed");

  PageCursor body(is_compressed ? Decompressor().decompress(Codec::kLz4Block, stored, full_size, pool) : stored);
  if (const size_t count = body.read_count(); count != types.size())
    damaged("it has {} columns, not {}", count, types.size());
  for (const Type& type : types) {
    try {
      VectorPtr column = ColumnReader(body, pool).read(type);
      if (column->size() != batch.size) damaged("there are {} rows, not {}", column->size(), batch.size);
      batch.columns.push_back(std::move(column));
    } catch (const Error& error) {
      fail(error.code(), "in column {}, {}", batch.columns.size() + 1, error.message());
    }
  }
  body.expect_end();
  return batch;
}

}  // namespace quern::pages
