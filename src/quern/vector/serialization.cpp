#include "quern/vector/serialization.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "quern/base/utf8.h"
#include "quern/vector/bounds.h"
#include "quern/vector/copy_text.h"
#include "quern/vector/null_counts.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

struct ColumnHeader {
  Bounds bounds;        // Of the integers, or of the sizes.
  uint64_t bytes : 56;  // That follow.
  uint64_t has_bounds : 1;
  uint64_t has_nulls : 1;
  uint64_t is_ascii : 1;
};

size_t packed_width(const Bounds& bounds) {
  const uint64_t range = static_cast<uint64_t>(bounds.max) - static_cast<uint64_t>(bounds.min);
  return range == 0 ? 0 : std::bit_ceil(ceil_div<size_t>(std::bit_width(range), 8));
}

uint8_t* extend(PoolArray<uint8_t>& out, size_t bytes) {
  out.resize(out.size() + bytes);
  return out.end() - bytes;
}

/// Converts `count` values, and some more in the padding, which spares short pieces a scalar tail.
template <typename From, typename To, typename Convert>
void convert_padded(const void* from, void* to, size_t count, Convert convert) {
  constexpr size_t kBlock = Buffer::kPadding / std::max({sizeof(From), sizeof(To), size_t{4}});
#ifdef __clang__
#pragma clang loop vectorize(disable)  // A block is a vector already.
#endif
  for (size_t begin = 0; begin < count; begin += kBlock) {
    From before[kBlock];
    To after[kBlock];
    std::memcpy(before, static_cast<const uint8_t*>(from) + begin * sizeof(From), sizeof(before));
    for (size_t i = 0; i < kBlock; ++i) after[i] = convert(before[i]);
    std::memcpy(static_cast<uint8_t*>(to) + begin * sizeof(To), after, sizeof(after));
  }
}

template <typename T>
void pack(const T* values, size_t count, const Bounds& bounds, PoolArray<uint8_t>& out) {
  const size_t width = packed_width(bounds);
  if (width == 0 || count == 0) return;
  uint8_t* packed = extend(out, count * width);
  const auto lowest = static_cast<uint64_t>(bounds.min);
  visit_width(width, [=]<typename Packed>() {
    if constexpr (sizeof(Packed) <= sizeof(uint64_t)) {
      convert_padded<T, Packed>(values, packed, count,
                                [=](T value) { return static_cast<Packed>(static_cast<uint64_t>(value) - lowest); });
    }
  });
}

/// Returns the end of the packed values.
template <typename T>
const uint8_t* unpack(const uint8_t* packed, size_t count, const Bounds& bounds, T* values) {
  const size_t width = packed_width(bounds);
  const auto lowest = static_cast<uint64_t>(bounds.min);
  if (width == 0) {
    std::fill_n(values, count, static_cast<T>(bounds.min));
    return packed;
  }
  visit_width(width, [=]<typename Packed>() {
    if constexpr (sizeof(Packed) <= sizeof(uint64_t)) {
      convert_padded<Packed, T>(packed, values, count,
                                [=](Packed offset) { return static_cast<T>(static_cast<int64_t>(lowest + offset)); });
    }
  });
  return packed + count * width;
}

/// Reads one column from each of some pieces into one vector.
class ColumnReader {
 public:
  struct Cursor {
    const uint8_t* next;
    size_t num_rows;
  };

  ColumnReader(std::span<const SerializedPiece> pieces, MemoryPool& pool) : pieces_(pieces), pool_(pool) {}

  static void skip(std::span<Cursor> cursors) {
    for (Cursor& cursor : cursors)
      cursor.next += sizeof(ColumnHeader) + load_unaligned<ColumnHeader>(cursor.next).bytes;
  }

  VectorPtr read(const Type& type, std::span<Cursor> cursors) const {
    size_t size = 0;
    for (const Cursor& cursor : cursors) size += cursor.num_rows;
    const Storage storage = type.storage();
    const MutableVectorPtr flat = Vector::flat(type, size, pool_);
    PoolArray<uint32_t> sizes(pool_, storage == Storage::kString || storage == Storage::kList ? size : 0);
    std::vector<Cursor> inner;  // At the fields or elements.
    std::optional<Bounds> bounds = kNoValues;
    bool is_ascii = true;
    size_t row = 0;
    uint32_t num_elements = 0;
    for (size_t piece = 0; piece < cursors.size(); row += cursors[piece++].num_rows) {
      const size_t count = cursors[piece].num_rows;
      const auto header = load_unaligned<ColumnHeader>(cursors[piece].next);
      const uint8_t* next = cursors[piece].next + sizeof(ColumnHeader);
      cursors[piece].next = next + header.bytes;
      bounds = merge_bounds(bounds, header.has_bounds ? std::optional(header.bounds) : std::nullopt);
      is_ascii &= header.is_ascii;
      if (header.has_nulls) next = read_validity(next, row, count, *flat);
      if (header.has_bounds) {
        visit_integer_storage(
            storage, [&]<typename T>() { unpack(next, count, header.bounds, flat->mutable_values<T>() + row); });
      } else if (storage == Storage::kString) {
        next = unpack(next, count, header.bounds, sizes.data());
        point_at_text(next, {sizes.data(), count}, header.bounds, flat->mutable_values<StringRef>() + row);
        if (static_cast<size_t>(header.bounds.max) > StringRef::kInlineSize) flat->keep_alive(pieces_[piece].bytes);
      } else if (storage == Storage::kList) {
        next = unpack(next, count, header.bounds, sizes.data());
        const uint32_t first = num_elements;
        ListEntry* list = flat->mutable_values<ListEntry>() + row;
        for (size_t i = 0; i < count; ++i) list[i] = {std::exchange(num_elements, num_elements + sizes[i]), sizes[i]};
        inner.push_back({next, num_elements - first});
      } else if (storage == Storage::kStruct) {
        inner.push_back({next, count});
      } else if (const size_t width = storage_width(storage); count > 0) {
        std::memcpy(flat->mutable_values<uint8_t>() + row * width, next, count * width);
      }
    }
    std::vector<VectorPtr> children;
    for (const Field& field : type.fields()) children.push_back(read(field.type, inner));
    flat->set_children(std::move(children));
    flat->set_ascii(is_ascii);
    flat->set_bounds(finish_bounds(bounds));
    return flat;
  }

 private:
  const uint8_t* read_validity(const uint8_t* next, size_t row, size_t count, Vector& flat) const {
    uint64_t* validity = flat.mutable_validity(pool_);
    for (size_t done = 0; done < count; done += 64, next += sizeof(uint64_t)) {
      const auto word = load_unaligned<uint64_t>(next);
      bits::copy(&word, 0, validity, row + done, std::min<size_t>(64, count - done));
    }
    return next;
  }

  static void point_at_text(const uint8_t* bytes, Rows sizes, const Bounds& range, StringRef* __restrict strings) {
    const auto* text = reinterpret_cast<const char*>(bytes);
    const auto for_each = [&](auto make) {
      for (const uint32_t size : sizes) *strings++ = make(std::exchange(text, text + size), size);
    };
    if (range.min == range.max || static_cast<size_t>(range.min) > StringRef::kInlineSize) {
      for_each([](const char* start, size_t size) { return StringRef(start, size); });  // Its branches are predicted.
    } else {
      for_each(StringRef::from_padded);
    }
  }

  std::span<const SerializedPiece> pieces_;
  MemoryPool& pool_;
};

/// Walks a piece as ColumnReader would.
class ColumnChecker {
 public:
  using Bytes = std::span<const uint8_t>;

  ColumnChecker(size_t room, MemoryPool& pool) : room_(room), pool_(pool) {}

  size_t room() const { return room_; }

  static void require(bool holds, std::string_view problem) {
    if (!holds) fail(ErrorCode::kInvalidInput, "a column {}", problem);
  }

  /// Takes one column off `rest`.
  void check(const Type& type, size_t count, Bytes& rest) {
    const Storage storage = type.storage();
    require(count * storage_width(storage) <= room_, "claims more values than a page of this size may hold");
    room_ -= count * storage_width(storage);
    const auto header = load_unaligned<ColumnHeader>(take(sizeof(ColumnHeader), rest).data());
    Bytes own = take(header.bytes, rest);
    if (header.has_nulls) take(bits::num_words(count) * sizeof(uint64_t), own);
    if (header.has_bounds) {
      require(type.is_stored_as_integer(), "is of another type");
      take(count * packed_width(header.bounds), own);
    } else if (storage == Storage::kString || storage == Storage::kList) {
      check_sized(type, count, header, own);
    } else if (storage == Storage::kStruct) {
      for (const Field& field : type.fields()) check(field.type, count, own);
    } else {
      take(count * storage_width(storage), own);
    }
    require(own.empty(), "is longer than its type needs");
  }

 private:
  static Bytes take(size_t size, Bytes& rest) {
    require(size <= rest.size(), "is shorter than its type needs");
    return std::exchange(rest, rest.subspan(size)).first(size);
  }

  void check_sized(const Type& type, size_t count, const ColumnHeader& header, Bytes& own) {
    const auto [min, max] = header.bounds;
    require(0 <= min && min <= max && max <= INT32_MAX, "has invalid sizes");
    const Bytes packed = take(count * packed_width(header.bounds), own);
    PoolArray<uint32_t> sizes(pool_, count);
    unpack(packed.data(), count, header.bounds, sizes.data());
    const auto greatest = static_cast<uint32_t>(max);
    size_t total = 0;
    uint32_t is_over = 0;
    for (const uint32_t size : sizes) {
      total += size;
      is_over |= size > greatest ? 1 : 0;
    }
    require(is_over == 0 && total <= UINT32_MAX, "has invalid sizes");
    if (type.is_nested()) return check(type.element(), total, own);
    const Bytes text = take(total, own);
    uint8_t all = 0;
    for (const uint8_t byte : text) all |= byte;
    if (all < 0x80) return;
    require(!header.is_ascii, "is not ASCII, as it claims to be");
    if (type == TypeId::kBlob) return;
    const auto* next = reinterpret_cast<const char*>(text.data());
    bool is_valid = is_utf8({next, total});
    for (const uint32_t size : sizes) is_valid &= !is_continuation(*std::exchange(next, next + size)) || size == 0;
    require(is_valid, "has text that is not valid UTF-8");
  }

  size_t room_;
  MemoryPool& pool_;
};

}  // namespace

class BatchSerializer::Column {
 public:
  Column(const VectorPtr& vector, MemoryPool& pool)
      : pool_(&pool),
        storage_(vector->type().storage()),
        flat_(load(vector)->encoding() == Encoding::kNarrow ? load(vector)->base() : flatten(vector, pool)),
        sizes_(pool) {
    const std::optional<Bounds> bounds = vector->type().is_stored_as_integer() ? measure_bounds(flat_) : std::nullopt;
    header_ = {bounds.value_or(Bounds()), 0, bounds.has_value(), has_null(*flat_), flat_->is_ascii()};
    if (storage_ == Storage::kString) measure<StringRef>([](const StringRef& text) { return text.size(); });
    if (storage_ == Storage::kList) measure<ListEntry>([](const ListEntry& list) { return list.size; });
    if (storage_ != Storage::kStruct) return;
    for (const VectorPtr& field : flat_->children()) fields_.emplace_back(field, pool);
  }

  size_t write(size_t begin, size_t count, PoolArray<uint8_t>& out) const {
    extend(out, sizeof(ColumnHeader));
    const size_t start = out.size();
    if (header_.has_nulls) write_validity(begin, count, out);
    const size_t flat_bytes = count * storage_width(storage_) + write_values(begin, count, out);
    if (header_.has_nulls && !flat_->type().is_nested() && storage_ != Storage::kString)
      clear_null_slots(out.data() + start, count, out);
    ColumnHeader header = header_;
    header.bytes = out.size() - start;
    store_unaligned(out.data() + start - sizeof(ColumnHeader), header);
    return flat_bytes;
  }

 private:
  /// The size of each string or list, which is 0 for NULL.
  template <typename T, typename SizeOf>
  void measure(SizeOf size_of) {
    const size_t size = flat_->size();
    sizes_.resize(size);
    std::transform(flat_->values<T>(), flat_->values<T>() + size, sizes_.begin(), size_of);
    if (header_.has_nulls) bits::for_each<false>(flat_->validity(), size, [&](size_t row) { sizes_[row] = 0; });
    uint32_t least = UINT32_MAX;
    uint32_t greatest = 0;
    for (const uint32_t each : sizes_) {
      least = std::min(least, each);
      greatest = std::max(greatest, each);
    }
    header_.bounds = {std::min(least, greatest), greatest};
  }

  void write_validity(size_t begin, size_t count, PoolArray<uint8_t>& out) const {
    for (size_t done = 0; done < count; done += 64) {
      uint64_t word = 0;
      bits::copy(flat_->validity(), begin + done, &word, 0, std::min<size_t>(64, count - done));
      store_unaligned(extend(out, sizeof(word)), word);
    }
  }

  /// They hold whatever the memory held before, which must not reach another process.
  void clear_null_slots(const uint8_t* validity, size_t count, PoolArray<uint8_t>& out) const {
    const size_t width = header_.has_bounds ? packed_width(header_.bounds) : storage_width(storage_);
    if (width == 0) return;
    visit_width(width, [=, slots = out.end() - count * width]<typename T>() {
      for (size_t done = 0; done < count; done += 64) {
        const auto word = load_unaligned<uint64_t>(validity + done / 8);
        bits::for_each<false>(&word, std::min<size_t>(64, count - done),
                              [&](size_t row) { store_unaligned<T>(slots + (done + row) * sizeof(T), 0); });
      }
    });
  }

  /// These return what the text, elements or fields take as flat vectors.
  size_t write_values(size_t begin, size_t count, PoolArray<uint8_t>& out) const {
    size_t flat_bytes = 0;
    if (header_.has_bounds) {
      visit_integer_storage(flat_->type().storage(),
                            [&]<typename T>() { pack(flat_->values<T>() + begin, count, header_.bounds, out); });
    } else if (storage_ == Storage::kString || storage_ == Storage::kList) {
      const Rows sizes(sizes_.data() + begin, count);
      pack(sizes.data(), count, header_.bounds, out);
      const size_t total = std::accumulate(sizes.begin(), sizes.end(), size_t{0});
      flat_bytes = storage_ == Storage::kString ? write_text(begin, sizes, total, out)
                                                : write_elements(begin, sizes, total, out);
    } else if (storage_ == Storage::kStruct) {
      for (const Column& field : fields_) flat_bytes += field.write(begin, count, out);
    } else if (const size_t width = storage_width(storage_); count > 0) {
      std::memcpy(extend(out, count * width), flat_->values_buffer().data() + begin * width, count * width);
    }
    return flat_bytes;
  }

  size_t write_text(size_t begin, Rows sizes, size_t total, PoolArray<uint8_t>& out) const {
    constexpr size_t kAhead = 16;
    uint8_t* next = extend(out, total);
    const StringRef* text = flat_->values<StringRef>() + begin;
    if (static_cast<size_t>(header_.bounds.max) <= StringRef::kInlineSize) {
      for (const uint32_t size : sizes) {  // What this writes too much is overwritten, or lands in the padding.
        std::memcpy(std::exchange(next, next + size), reinterpret_cast<const uint8_t*>(text++) + sizeof(uint32_t),
                    sizeof(StringRef));
      }
      return 0;
    }
    const StringRef* last = flat_->values<StringRef>() + flat_->size() - 1;
    for (const uint32_t size : sizes) {
      const StringRef* ahead = last - text > static_cast<ptrdiff_t>(kAhead) ? text + kAhead : last;
      __builtin_prefetch(ahead->data());
      __builtin_prefetch(ahead->data() + ahead->size());
      copy_padded(std::exchange(next, next + size), text++->data(), size);
    }
    return total;
  }

  size_t write_elements(size_t begin, Rows sizes, size_t total, PoolArray<uint8_t>& out) const {
    PoolArray<uint32_t> elements(*pool_, total);
    uint32_t* next = elements.data();
    for (size_t i = 0; i < sizes.size(); next += sizes[i++]) {
      std::iota(next, next + sizes[i], flat_->values<ListEntry>()[begin + i].offset);
    }
    return Column(take(flat_->children().front(), elements, *pool_), *pool_).write(0, total, out);
  }

  MemoryPool* pool_;
  Storage storage_;
  VectorPtr flat_;
  ColumnHeader header_{};
  PoolArray<uint32_t> sizes_;
  std::vector<Column> fields_;
};

BatchSerializer::BatchSerializer(const Batch& batch, MemoryPool& pool) {
  columns_.reserve(batch.columns.size());
  for (const VectorPtr& column : batch.columns) columns_.emplace_back(column, pool);
}

BatchSerializer::~BatchSerializer() = default;

size_t BatchSerializer::write(size_t begin, size_t count, PoolArray<uint8_t>& out) const {
  size_t flat_bytes = 0;
  for (const Column& column : columns_) flat_bytes += column.write(begin, count, out);
  return flat_bytes;
}

Batch deserialize(std::span<const SerializedPiece> pieces, std::span<const Type> types, MemoryPool& pool,
                  const std::vector<bool>& is_wanted) {
  Batch batch;
  std::vector<ColumnReader::Cursor> cursors;
  cursors.reserve(pieces.size());
  for (const SerializedPiece& piece : pieces) {
    cursors.push_back({piece.bytes.data(), piece.num_rows});
    batch.size += piece.num_rows;
  }
  batch.columns.reserve(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    const bool is_read = is_wanted.empty() || is_wanted[i];
    batch.columns.push_back(is_read ? ColumnReader(pieces, pool).read(types[i], cursors)
                                    : all_null(types[i], batch.size, pool));
    if (!is_read) ColumnReader::skip(cursors);
  }
  return batch;
}

size_t check_serialized(const SerializedPiece& piece, std::span<const Type> types, size_t max_flat_bytes,
                        MemoryPool& pool) {
  ColumnChecker checker(max_flat_bytes, pool);
  ColumnChecker::Bytes rest(piece.bytes.data(), piece.bytes.size());
  for (const Type& type : types) checker.check(type, piece.num_rows, rest);
  ColumnChecker::require(rest.empty(), "follows the last one");
  return max_flat_bytes - checker.room();
}

size_t serialize(const Batch& batch, PoolArray<uint8_t>& out, MemoryPool& pool) {
  size_t flat_bytes = 0;
  for (const VectorPtr& column : batch.columns)  // One at a time, so that only one is flattened.
    flat_bytes += BatchSerializer({batch.size, {column}}, pool).write(0, batch.size, out);
  return flat_bytes;
}

Batch deserialize(const Buffer& bytes, std::span<const Type> types, size_t size, MemoryPool& pool) {
  const SerializedPiece piece{bytes, size};
  return deserialize({&piece, 1}, types, pool);
}

}  // namespace quern
