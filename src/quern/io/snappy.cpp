#include "quern/io/snappy.h"

#include <snappy.h>

#include <algorithm>

#include "quern/io/permutes.h"
#include "quern/io/snappy/decoders.h"

namespace quern::snappy {

bool step_carefully(Cursor& cursor, uint8_t* output) {
  if (cursor.in == cursor.in_end) return false;
  const std::optional<Element> element = parse_element(cursor.in, cursor.in_end);
  if (!element || element->length > cursor.out_end - cursor.out || element->offset > cursor.out) return false;
  uint8_t* to = output + cursor.out;
  cursor.in += element->size;
  cursor.out += element->length;
  if (element->offset == 0) {
    std::memcpy(to, cursor.in - element->length, element->length);
  } else if (element->offset >= element->length) {
    std::memcpy(to, to - element->offset, element->length);
  } else {
    const uint8_t* from = to - element->offset;
    for (size_t i = 0; i < element->length; ++i) to[i] = from[i];
  }
  return true;
}

bool finish_carefully(Cursor& cursor, uint8_t* output) {
  while (cursor.out < cursor.out_end) {
    if (!step_carefully(cursor, output)) return false;
  }
  return cursor.in == cursor.in_end;
}

std::optional<std::span<const uint8_t>> skip_size(std::span<const uint8_t> input, size_t size) {
  size_t stated = 0;
  for (size_t i = 0; i < std::min<size_t>(input.size(), 5); ++i) {
    stated |= size_t{input[i] & 0x7fU} << 7 * i;
    if (input[i] < 0x80) return stated == size ? std::optional(input.subspan(i + 1)) : std::nullopt;
  }
  return std::nullopt;
}

bool advance(Cursor& cursor, uint8_t* output, size_t margin) {
#ifdef __x86_64__
  if (permutes::are_supported()) return advance_by_wide_windows(cursor, output, margin);
#endif
  return advance_by_narrow_windows(cursor, output, margin);
}

bool decompress(std::span<const uint8_t> input, std::span<uint8_t> output) {
  const std::optional<std::span<const uint8_t>> elements = skip_size(input, output.size());
  if (!elements) return false;
  Cursor cursor{elements->data(), elements->data() + elements->size(), 0, output.size()};
  return (output.size() <= kMaxOutput && advance(cursor, output.data(), 0) &&
          finish_carefully(cursor, output.data())) ||
         ::snappy::RawUncompress(reinterpret_cast<const char*>(input.data()), input.size(),
                                 reinterpret_cast<char*>(output.data()));
}

std::optional<std::span<const uint8_t>> as_literal(std::span<const uint8_t> input, size_t size) {
  const std::optional<std::span<const uint8_t>> elements = skip_size(input, size);
  if (!elements || elements->empty()) return std::nullopt;
  const std::optional<Element> first = parse_element(elements->data(), elements->data() + elements->size());
  if (!first || first->offset != 0 || first->length != size || first->size != elements->size()) return std::nullopt;
  return elements->last(size);
}

}  // namespace quern::snappy
