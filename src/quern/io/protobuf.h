// io/protobuf.h: walks the fields of a Protocol Buffers message. A malformed one throws kDamagedFile.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "quern/base/varint.h"

namespace quern {

/// Of a field's two forms, the one that it does not have is zero or null.
struct MessageField {
  uint32_t number = 0;
  uint64_t integer = 0;
  std::string_view bytes;

  int64_t signed_integer() const { return static_cast<int64_t>(unzigzag(integer)); }
  double real() const { return std::bit_cast<double>(integer); }
  /// For a repeated integer, packed or not.
  void append_to(std::vector<uint64_t>& list) const;
};

void for_each_field(std::string_view message, const std::function<void(const MessageField&)>& visit);

}  // namespace quern
