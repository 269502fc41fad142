#include "quern/formats/text/row_writer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "quern/base/byte_scan_inl.h"
#include "quern/base/text.h"
#include "quern/expr/json/json_document.h"
#include "quern/expr/json_text.h"
#include "quern/formats/text/spelling.h"
#include "quern/vector/calendar.h"

namespace quern {
namespace {

constexpr size_t kBlock = 16;
constexpr size_t kPieceBytes = 16 << 10;

/// Copies a string, and tells whether `find_special` marks any of its bytes. It reads no byte past a long one.
template <typename FindSpecial>
[[gnu::always_inline]] inline bool copy_and_check(const StringRef& string, char* out, FindSpecial&& find_special) {
  using Block = scan::Bytes<kBlock>;
  const size_t size = string.size();
  if (string.is_inline()) {
    const auto* bytes = reinterpret_cast<const char*>(&string);
    std::memcpy(out, bytes + 4, StringRef::kInlineSize);
    return (find_special(Block(bytes)) >> 4 & bits::low_mask(size)) != 0;
  }
  const char* text = string.data();
  if (size < kBlock) {
    std::memcpy(out, text, 8);
    std::memcpy(out + size - 8, text + size - 8, 8);
    return (find_special(scan::Bytes<8>(text)) | find_special(scan::Bytes<8>(text + size - 8))) != 0;
  }
  uint64_t found = 0;
  const auto step = [&](size_t offset) {
    found |= find_special(Block(text + offset));
    std::memcpy(out + offset, text + offset, kBlock);
  };
  for (size_t offset = 0; offset + kBlock < size; offset += kBlock) step(offset);
  step(size - kBlock);
  return found != 0;
}

/// From 1970 on, while years have four digits.
bool is_usual_day(int64_t day) { return day >= 0 && day < 2'900'000; }

bool needs_quotes(std::string_view text, char separator) {
  return text.empty() || std::any_of(text.begin(), text.end(), [&](char byte) {
           return byte == separator || byte == '"' || byte == '\n' || byte == '\r';
         });
}

char* write_quoted(std::string_view text, char* out) {
  *out++ = '"';
  for (size_t at = 0; (at = text.find('"')) != std::string_view::npos; text.remove_prefix(at + 1)) {
    out = std::copy_n(text.begin(), at + 1, out);
    *out++ = '"';
  }
  out = std::copy(text.begin(), text.end(), out);
  *out++ = '"';
  return out;
}

}  // namespace

RowWriter::Literal::Literal(std::string text) : size(text.size()), padded(std::move(text)) {
  padded.resize(round_up(size + 1, kBlock));
}

char* RowWriter::Literal::write(char* out) const {
  const char* text = padded.data();
  const size_t length = size;
  std::memcpy(out, text, kBlock);
  if (length > kBlock) std::memcpy(out + kBlock, text + kBlock, length - kBlock);
  return out + length;
}

RowWriter RowWriter::csv(const std::vector<Field>& fields, std::string_view separator, std::string null_text,
                         UtcOffsetAt offset_at, std::string line_end) {
  return {fields, separator, std::move(null_text), std::move(line_end), std::move(offset_at)};
}

RowWriter RowWriter::json(const std::vector<Field>& fields, std::string ending, UtcOffsetAt offset_at) {
  return {fields, "", "null", "}" + std::move(ending), std::move(offset_at)};
}

RowWriter::RowWriter(const std::vector<Field>& fields, std::string_view separator, std::string null_text,
                     std::string ending, UtcOffsetAt offset_at)
    : separator_(separator.empty() ? std::nullopt : std::optional(separator[0])),
      whole_separator_(separator),
      null_text_(std::move(null_text)),
      null_(null_text_),
      ending_(std::move(ending)),
      offset_at_(std::move(offset_at)),
      row_room_(ending_.padded.size()) {
  for (const Field& field : fields)
    row_room_ += columns_.emplace_back(make_column(field, columns_.empty(), false)).room;
  const auto has_slots = [&](const Column& column) { return column.kind < Kind::kString && null_.size < kBlock; };
  const size_t num_fixed = std::count_if(columns_.begin(), columns_.end(), has_slots);
  rows_ahead_ = std::clamp<size_t>(kPieceBytes / sizeof(Slot) / (num_fixed + 1), 8, 64);
  for (Column& column : columns_) {
    if (!has_slots(column)) continue;
    column.first_slot = slots_.size();
    slots_.resize(slots_.size() + rows_ahead_ + kMaxFixedTextSize / sizeof(Slot) + 1);
  }
}

RowWriter::Kind RowWriter::kind_of(const Type& type) const {
  if (type == TypeId::kVarchar) return Kind::kString;
  const bool may_be_misread =
      separator_ && (std::string_view(",;|\t").find(*separator_) == std::string_view::npos ||
                     (!null_text_.empty() && (SpellingReader().is_typed(null_text_) ||
                                              null_text_.find_first_of("0123456789i") != std::string::npos)));
  if (may_be_misread) return Kind::kOther;
  switch (type.id()) {
    case TypeId::kBoolean:
      return Kind::kBoolean;
    case TypeId::kInteger:
      return Kind::kInteger;
    case TypeId::kBigInt:
      return Kind::kBigInt;
    case TypeId::kDecimal:
      return type.storage() == Storage::kInt64 && type.precision() > type.scale() ? Kind::kDecimal : Kind::kOther;
    case TypeId::kDouble:
      return Kind::kDouble;
    case TypeId::kDate:
      return Kind::kDate;
    case TypeId::kTimestamp:
      return Kind::kTimestamp;
    case TypeId::kStruct:
      return !separator_ && !type.fields().empty() && !type.fields()[0].name.empty() ? Kind::kStruct : Kind::kOther;
    case TypeId::kList:
      return separator_ ? Kind::kOther : Kind::kList;
    default:
      return Kind::kOther;
  }
}

RowWriter::Column RowWriter::make_column(const Field& field, bool is_first, bool is_element) const {
  std::string lead;
  if (separator_) {
    if (!is_first) lead = whole_separator_;
  } else if (!is_element) {
    append_json_string(field.name, lead = is_first ? "{" : ",");
    lead += ':';
  }
  Column column{field, Literal(std::move(lead)), kind_of(field.type)};
  if (column.kind == Kind::kList) column.children.push_back(make_column({"", field.type.element()}, true, true));
  if (column.kind == Kind::kStruct) {
    for (const Field& inner : field.type.fields())
      column.children.push_back(make_column(inner, column.children.empty(), false));
  }
  column.room = column.lead.padded.size() + null_.padded.size() + kMaxFixedTextSize + 2;
  for (const Column& child : column.children) column.room += child.room;
  return column;
}

void RowWriter::bind(Column& column, const Vector& given) const {
  const Vector& vector = given.encoding() == Encoding::kLazy ? *given.loaded() : given;
  const Vector& base = vector.is_flat() ? vector : *vector.base();
  column.vector = &vector;
  column.base = &base;
  column.values = base.values_buffer().data();
  column.validity = base.validity();
  column.indices = vector.is_dictionary() ? vector.indices() : nullptr;
  column.row_mask = vector.is_constant() ? 0 : SIZE_MAX;
  for (size_t i = 0; i < column.children.size(); ++i) bind(column.children[i], *base.children()[i]);
}

void RowWriter::always_quote(size_t position) {
  Column& column = columns_[position];
  column.is_always_quoted = true;
  column.first_slot.reset();
  if (column.kind != Kind::kString) column.kind = Kind::kOther;
}

std::string RowWriter::header() const {
  std::string text;
  for (const Column& column : columns_) {
    const std::string& name = column.field.name;
    const bool is_quoted = needs_quotes(name, separator_.value()) || name == null_text_ || name.starts_with(' ');
    text.append(column.lead.padded, 0, column.lead.size).append(is_quoted ? quote(name, '"') : name);
  }
  return text.append(ending_.padded, 0, ending_.size);
}

[[gnu::always_inline]] inline char* RowWriter::reserve(char* out, size_t bytes) {
  if (bytes + row_room_ <= static_cast<size_t>(buffer_.data() + buffer_.size() - out)) [[likely]]
    return out;
  if (out != buffer_.data()) (*emit_)({buffer_.data(), out});
  buffer_.resize(std::max(buffer_.size(), kPieceBytes + bytes + row_room_));
  return buffer_.data();
}

char* RowWriter::write_text(std::string_view text, char* out) {
  return std::copy(text.begin(), text.end(), reserve(out, text.size()));
}

char* RowWriter::write_csv_text(std::string_view text, bool is_quoted, char* out) {
  if (!is_quoted && !needs_quotes(text, *separator_) && text != null_text_) return write_text(text, out);
  return write_quoted(text, reserve(out, 2 * text.size()));
}

[[gnu::noinline]] char* RowWriter::write_other(const Column& column, size_t row, char* out) {
  scratch_.clear();
  separator_ ? append_text(*column.vector, row, scratch_, offset_at_)
             : append_json(*column.vector, row, scratch_, offset_at_);
  return separator_ ? write_csv_text(scratch_, column.is_always_quoted, out) : write_text(scratch_, out);
}

/// Requires is_usual_day().
[[gnu::always_inline]] inline char* RowWriter::write_day(int32_t day, char* out) {
  KnownDay& known = known_days_[static_cast<size_t>(day) % known_days_.size()];
  if (known.day == day) {
    std::memcpy(out, known.text.data(), known.text.size());
  } else {
    write_date(known.day = day, out);
    std::memcpy(known.text.data(), out, KnownDay::kSize);
  }
  return out + KnownDay::kSize;
}

/// Returns null for a value that has no quick way.
template <bool kIsJson>
[[gnu::always_inline]] inline char* RowWriter::write_fixed(Kind kind, const Column& column, size_t index, char* out) {
  const auto value = [&]<typename T>(T) -> const T& { return static_cast<const T*>(column.values)[index]; };
  const auto as_string = [&](auto write) {
    if constexpr (!kIsJson) return write(out);
    *out = '"';
    out = write(out + 1);
    *out = '"';
    return out + 1;
  };
  switch (kind) {
    case Kind::kBoolean: {
      const size_t is_true = value(uint8_t{}) != 0 ? 1 : 0;
      std::memcpy(out, &"falsetrue"[5 * is_true], 5);
      return out + 5 - is_true;
    }
    case Kind::kInteger:
      return write_integer(value(int32_t{}), out);
    case Kind::kBigInt:
      return write_integer(value(int64_t{}), out);
    case Kind::kDecimal: {
      const Type& type = column.field.type;
      out = write_decimal(value(int64_t{}), type.precision(), type.scale(), out);
      const bool is_like_double =
          kIsJson && type.scale() > 0 && type.precision() <= std::numeric_limits<double>::digits10;
      while (is_like_double && out[-1] == '0' && out[-2] != '.') --out;
      return out;
    }
    case Kind::kDouble: {
      const double magnitude = std::abs(value(double{}));  // Where neither form has an exponent, they agree.
      const bool is_plain = !kIsJson || (magnitude >= 1e-4 && magnitude < 1e15) || magnitude == 0;
      return is_plain ? write_double(value(double{}), out) : nullptr;
    }
    case Kind::kDate:
      return as_string([&](char* to) {
        const int32_t day = value(int32_t{});
        return is_usual_day(day) ? write_day(day, to) : write_date(day, to);
      });
    case Kind::kTimestamp:
      return as_string([&](char* to) {
        const int64_t micros = value(int64_t{});
        const int64_t day = micros / kMicrosPerDay;
        if (micros < 0 || !is_usual_day(day)) return write_timestamp(micros, kMicrosPerSecond, to);
        to = write_day(static_cast<int32_t>(day), to);
        *to = ' ';
        return write_time(micros - day * kMicrosPerDay, to + 1);
      });
    default:
      return nullptr;
  }
}

template <bool kIsJson>
[[gnu::always_inline]] inline char* RowWriter::write_value(const Column& column, size_t row, char* out) {
  const size_t index = column.index_of(row);
  if (column.is_null(index)) return null_.write(out);
  if (column.kind == Kind::kStruct || column.kind == Kind::kList) return write_nested(column, index, out);
  if (column.kind != Kind::kString) {
    char* end = write_fixed<kIsJson>(column.kind, column, index, out);
    return end != nullptr ? end : write_other(column, row, out);
  }
  const StringRef& string = static_cast<const StringRef*>(column.values)[index];
  out = reserve(out, kIsJson ? string.size() : 2 * string.size());
  if constexpr (kIsJson) {
    if (copy_and_check(string, out + 1, [](auto bytes) { return bytes.special_in_json(); }))
      return write_other(column, row, out);
    out[0] = out[string.size() + 1] = '"';
    return out + string.size() + 2;
  } else {
    const auto find_special = [separator = *separator_](auto bytes) { return bytes.special_in_csv(separator); };
    const bool is_quoted = copy_and_check(string, out, find_special) || quotes_text_ || column.is_always_quoted ||
                           string.empty() || (string.size() == null_.size && string.view() == null_text_);
    return is_quoted ? write_quoted(string.view(), out) : out + string.size();
  }
}

template <bool kIsJson>
void RowWriter::fill_slots(const Column& column, size_t begin, size_t end) {
  Slot* slot = &slots_[column.first_slot.value()];
  const Kind kind = column.kind;
  for (size_t row = begin; row < end; ++row, ++slot) {
    const size_t index = column.index_of(row);
    char* text = reinterpret_cast<char*>(slot);  // A writer may use the next slots as its room.
    const char* text_end = column.is_null(index) ? null_.write(text) : write_fixed<kIsJson>(kind, column, index, text);
    slot->size = text_end != nullptr ? text_end - text : Slot::kNotWritten;
  }
}

char* RowWriter::write_nested(const Column& column, size_t index, char* out) {
  if (column.kind == Kind::kStruct) {
    for (const Column& child : column.children) out = write_value<true>(child, index, child.lead.write(out));
    *out = '}';
    return out + 1;
  }
  const ListEntry list = static_cast<const ListEntry*>(column.values)[index];
  *out++ = '[';
  for (size_t i = 0; i < list.size; ++i) {
    out = write_value<true>(column.children[0], list.offset + i, reserve(out, 1));
    *out++ = ',';
  }
  out -= list.size > 0 ? 1 : 0;
  *out = ']';
  return out + 1;
}

template <bool kIsJson>
void RowWriter::write_rows(size_t begin, size_t end) {
  char* out = buffer_.data();
  const std::span<const Column> columns = columns_;
  const Slot* const slots = slots_.data();
  for (size_t first = begin; first < end; first += rows_ahead_) {
    const size_t last = std::min(first + rows_ahead_, end);
    for (const Column& column : columns) {
      if (column.first_slot) fill_slots<kIsJson>(column, first, last);
    }
    for (size_t row = first; row < last; ++row) {
      out = reserve(out, 0);
      for (const Column& column : columns) {
        out = column.lead.write(out);
        const Slot* slot = column.first_slot ? slots + *column.first_slot + (row - first) : nullptr;
        if (slot != nullptr && slot->size != Slot::kNotWritten) {
          std::memcpy(out, slot, sizeof(Slot));
          out += slot->size;
        } else {
          out = write_value<kIsJson>(column, row, out);
        }
      }
      out = ending_.write(out);
    }
  }
  (*emit_)({buffer_.data(), out});
}

void RowWriter::write(const Batch& batch, size_t begin, size_t end, const Emit& emit, bool quotes_text) {
  for (size_t i = 0; i < columns_.size(); ++i) bind(columns_[i], *batch.columns[i]);
  emit_ = &emit;
  quotes_text_ = quotes_text;
  separator_ ? write_rows<false>(begin, end) : write_rows<true>(begin, end);
}

}  // namespace quern
