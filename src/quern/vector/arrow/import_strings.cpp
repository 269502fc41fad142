// Arrow arrays of text and bytes, as vectors that point into their buffers.
//
// A string must be followed by a Buffer's padding, so those near the end of a buffer are copied.
#include <algorithm>

#include "quern/base/utf8.h"
#include "quern/vector/arrow/slice.h"
#include "quern/vector/vector_builder.h"
#include "quern/vector/vector_ops.h"

namespace quern::arrow_layout {
namespace {

constexpr uint64_t kHighBits = 0x8080808080808080;

bool is_ascii(std::string_view text) {
  uint8_t all = 0;
  for (const char byte : text) all |= static_cast<uint8_t>(byte);
  return all < 0x80;
}

/// Slow, so for when the text is not known to be valid as a whole.
void check_each_text(const Slice& slice, const Vector& strings) {
  for (size_t i = 0; i < slice.count; ++i) {
    if (!slice.is_null(i) && !is_utf8(strings.values<StringRef>()[i].view())) {
      fail(ErrorCode::kInvalidInput, "the text of row {} of an array is not valid UTF-8",
           slice.first - slice.data.offset + slice.row(i));
    }
  }
}

bool needs_check(const Slice& slice) { return slice.field.is_text && slice.options.checks_text; }

void measure_and_check(const Slice& slice, const MutableVectorPtr& strings) {
  if (!needs_check(slice)) return;
  strings->set_ascii(measure_ascii(strings));
  if (!strings->is_ascii()) check_each_text(slice, *strings);
}

/// `text` is that of all rows, end to end.
void check_whole_text(const Slice& slice, std::string_view text, Vector& strings) {
  strings.set_ascii(is_ascii(text));
  if (strings.is_ascii() || !needs_check(slice)) return;
  const auto starts_inside = [](const StringRef& row) { return is_continuation(static_cast<char>(row.head() >> 32)); };
  const auto* rows = strings.values<StringRef>();
  if (!is_utf8(text) || std::any_of(rows, rows + slice.count, starts_inside)) {
    check_each_text(slice, strings);
  }
}

/// Row i is the bytes [offset_at(i), offset_at(i + 1)) of `text`. Requires offsets that rise within it.
template <typename OffsetAt>
MutableVectorPtr point_into(const Slice& slice, const Buffer& text, OffsetAt offset_at) {
  const MutableVectorPtr strings = Vector::flat(slice.field.type, slice.count, slice.pool);
  strings->set_validity(slice.validity);
  auto* __restrict out = strings->mutable_values<StringRef>();
  const char* base = text.as<char>();
  size_t num_padded = slice.count;
  while (num_padded > 0 && offset_at(slice.row(num_padded - 1) + 1) + Buffer::kPadding > text.size()) --num_padded;
  const auto padded = [=](size_t row) {
    return StringRef::from_padded(base + offset_at(row), offset_at(row + 1) - offset_at(row));
  };
  if (const uint32_t* rows = slice.rows) {
    for (size_t i = 0; i < num_padded; ++i) out[i] = padded(rows[i]);
  } else {
    for (size_t i = 0; i < num_padded; ++i) out[i] = padded(i);
  }
  if (num_padded > 0) strings->keep_alive(text);
  Arena copies(slice.pool);
  for (size_t i = num_padded; i < slice.count; ++i) {
    const size_t begin = offset_at(slice.row(i));
    out[i] = copy_string({base + begin, offset_at(slice.row(i) + 1) - begin}, copies);
  }
  strings->keep_alive(copies.chunks());
  return strings;
}

template <typename Offset>
MutableVectorPtr convert_offsets(const Slice& slice) {
  const Buffer& text = slice.data.buffers[1];
  const uint8_t* offsets = slice.elements(0, sizeof(Offset), 1);
  const auto offset_at = [=](size_t i) -> size_t { return load_unaligned<Offset>(offsets + i * sizeof(Offset)); };
  const size_t num_bytes = check_offsets<Offset>(offsets, slice.span, text.size()) - offset_at(0);
  for (size_t i = 0; num_bytes > StringRef::kMaxSize && i < slice.span; ++i) {
    if (offset_at(i + 1) - offset_at(i) > StringRef::kMaxSize) fail(ErrorCode::kOutOfRange, "a string is over 2 GiB");
  }
  const MutableVectorPtr strings = point_into(slice, text, offset_at);
  if (slice.rows != nullptr) {
    measure_and_check(slice, strings);
  } else if (slice.field.is_text) {
    check_whole_text(slice, {text.as<char>() + offset_at(0), num_bytes}, *strings);
  }
  return strings;
}

MutableVectorPtr convert_fixed_binary(const Slice& slice) {
  slice.elements(0, slice.field.width);
  return point_into(slice, slice.data.buffers[0],
                    [first = slice.first, width = size_t{slice.field.width}](size_t i) { return (first + i) * width; });
}

MutableVectorPtr convert_views(const Slice& slice) {
  const Buffer views = slice.values(0, sizeof(View));
  const std::span texts = std::span(slice.data.buffers).subspan(1);
  const MutableVectorPtr strings = Vector::flat(slice.field.type, slice.count, slice.pool);
  strings->set_validity(slice.validity);
  auto* __restrict out = strings->mutable_values<StringRef>();
  Arena copies(slice.pool);
  size_t last_buffer = SIZE_MAX;
  uint64_t inline_bytes = 0;
  for (size_t i = 0; i < slice.count; ++i) {
    const View& view = views.as<View>()[i];
    if (view.size <= StringRef::kInlineSize) {
      out[i] = StringRef::from_padded(reinterpret_cast<const char*>(&view.prefix), view.size);
      inline_bytes |= out[i].head() | out[i].tail();
      continue;
    }
    if (slice.is_null(i)) {
      out[i] = {};
      continue;
    }
    const size_t end = size_t{view.offset} + view.size;
    if (view.buffer >= texts.size() || view.size > StringRef::kMaxSize || end > texts[view.buffer].size()) {
      damaged("a view points outside its buffers");
    }
    const Buffer& text = texts[view.buffer];
    const std::string_view bytes(text.as<char>() + view.offset, view.size);
    out[i] = end + Buffer::kPadding <= text.size() ? StringRef(bytes) : copy_string(bytes, copies);
    if (std::exchange(last_buffer, view.buffer) != view.buffer) strings->keep_alive(text);
  }
  strings->keep_alive(copies.chunks());
  strings->set_ascii(last_buffer == SIZE_MAX && (inline_bytes & kHighBits) == 0);
  measure_and_check(slice, strings);
  return strings;
}

MutableVectorPtr convert_layout(const Slice& slice) {
  if (slice.field.kind == ArrowKind::kBinaryView) return convert_views(slice);
  if (slice.field.kind == ArrowKind::kFixedBinary) return convert_fixed_binary(slice);
  return slice.field.width == 4 ? convert_offsets<int32_t>(slice) : convert_offsets<int64_t>(slice);
}

}  // namespace

VectorPtr convert_strings(const Slice& slice) {
  const MutableVectorPtr strings = convert_layout(slice);
  if (!slice.validity || strings->is_ascii()) return strings;
  // Arrow allows any bytes behind a NULL, but functions run over those too, and need UTF-8.
  bits::for_each<false>(strings->validity(), slice.count,
                        [out = strings->mutable_values<StringRef>()](size_t row) { out[row] = {}; });
  return strings;
}

}  // namespace quern::arrow_layout
