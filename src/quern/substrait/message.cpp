#include "quern/substrait/message.h"

#include "quern/base/utf8.h"

namespace quern::substrait {
namespace {

[[noreturn]] void malformed() { invalid("it is cut off, or not in the binary form of Protocol Buffers"); }

std::string checked_text(std::string_view bytes) {
  if (!is_utf8(bytes)) invalid("a text is not valid UTF-8");
  return std::string(bytes);
}

}  // namespace

std::string name_of(uint32_t number, FieldNames names) {
  for (const auto& [each, name] : names) {
    if (each == number) return std::string(name);
  }
  return "number " + std::to_string(number);
}

Message::Message(std::string_view bytes, int depth) : depth_(depth) {
  if (depth > kMaxMessageDepth) invalid("its messages are nested over {} deep", kMaxMessageDepth);
  try {
    for_each_field(bytes, [this](const MessageField& field) { fields_.push_back(field); });
  } catch (const Error&) {
    malformed();
  }
}

const MessageField* Message::find(uint32_t number) const {
  for (auto field = fields_.rbegin(); field != fields_.rend(); ++field) {
    if (field->number == number) return &*field;
  }
  return nullptr;
}

uint32_t Message::kind(uint32_t limit) const {
  for (auto field = fields_.rbegin(); field != fields_.rend(); ++field) {
    if (field->number < limit) return field->number;
  }
  return 0;
}

int64_t Message::integer(uint32_t number) const {
  const MessageField* field = find(number);
  if (field != nullptr && field->bytes.data() != nullptr) malformed();
  return field != nullptr ? static_cast<int64_t>(field->integer) : 0;
}

std::string_view Message::bytes(uint32_t number) const {
  const MessageField* field = find(number);
  if (field != nullptr && field->bytes.data() == nullptr) malformed();
  return field != nullptr ? field->bytes : std::string_view();
}

std::string Message::text(uint32_t number) const { return checked_text(bytes(number)); }

std::vector<int64_t> Message::integers(uint32_t number) const try {
  std::vector<uint64_t> values;
  for (const MessageField& field : fields_) {
    if (field.number == number) field.append_to(values);
  }
  return {values.begin(), values.end()};
} catch (const Error&) {
  malformed();
}

std::vector<std::string_view> Message::all_bytes(uint32_t number) const {
  std::vector<std::string_view> values;
  for (const MessageField& field : fields_) {
    if (field.number != number) continue;
    if (field.bytes.data() == nullptr) malformed();
    values.push_back(field.bytes);
  }
  return values;
}

std::vector<std::string> Message::texts(uint32_t number) const {
  std::vector<std::string> values;
  for (const std::string_view bytes : all_bytes(number)) values.push_back(checked_text(bytes));
  return values;
}

std::vector<Message> Message::children(uint32_t number) const {
  std::vector<Message> values;
  for (const std::string_view bytes : all_bytes(number)) values.emplace_back(bytes, depth_ + 1);
  return values;
}

}  // namespace quern::substrait
