#include "quern/io/protobuf.h"

#include <protozero/pbf_reader.hpp>

namespace quern {
namespace {

[[noreturn]] void malformed() { fail(ErrorCode::kDamagedFile, "the metadata is invalid"); }

}  // namespace

void MessageField::append_to(std::vector<uint64_t>& list) const try {
  if (bytes.data() == nullptr) return list.push_back(integer);
  const char* end = bytes.data() + bytes.size();
  for (const char* next = bytes.data(); next != end;) list.push_back(protozero::decode_varint(&next, end));
} catch (const protozero::exception&) {
  malformed();
}

void for_each_field(std::string_view message, const std::function<void(const MessageField&)>& visit) try {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    MessageField field{reader.tag()};
    if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      field.integer = reader.get_uint64();
    } else if (reader.wire_type() == protozero::pbf_wire_type::fixed64) {
      field.integer = reader.get_fixed64();
    } else if (reader.wire_type() == protozero::pbf_wire_type::fixed32) {
      field.integer = reader.get_fixed32();
    } else {
      const protozero::data_view bytes = reader.get_view();
      field.bytes = {bytes.data(), bytes.size()};
    }
    visit(field);
  }
} catch (const protozero::exception&) {
  malformed();
}

}  // namespace quern
