// substrait/message.h: the fields of one Protocol Buffers message, by their numbers.
//
// As in proto3, an absent field is zero or empty, and of several the last counts. Lifetime: the bytes must outlive it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "quern/base/error.h"
#include "quern/io/protobuf.h"

namespace quern::substrait {

template <typename... Args>
[[noreturn]] void invalid(fmt::format_string<Args...> problem, Args&&... args) {
  fail(ErrorCode::kInvalidInput, "invalid Substrait plan: {}", fmt::format(problem, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> part, Args&&... args) {
  fail(ErrorCode::kNotSupported, "Substrait's {} is not supported", fmt::format(part, std::forward<Args>(args)...));
}

/// What a field is called, for messages.
using FieldNames = std::initializer_list<std::pair<uint32_t, std::string_view>>;
std::string name_of(uint32_t number, FieldNames names);

/// Of messages in messages, which bounds all recursion over a plan.
inline constexpr int kMaxMessageDepth = 600;

class Message {
 public:
  explicit Message(std::string_view bytes, int depth = 0);

  bool has(uint32_t number) const { return find(number) != nullptr; }
  /// The field that is set of a message that is one `oneof`, apart from those from `limit` on. 0 if there is none.
  uint32_t kind(uint32_t limit = UINT32_MAX) const;
  int depth() const { return depth_; }

  /// Also the bits of a float.
  int64_t integer(uint32_t number) const;
  std::string_view bytes(uint32_t number) const;
  /// Checked to be UTF-8.
  std::string text(uint32_t number) const;
  Message child(uint32_t number) const { return Message(bytes(number), depth_ + 1); }

  std::vector<int64_t> integers(uint32_t number) const;
  std::vector<std::string_view> all_bytes(uint32_t number) const;
  std::vector<std::string> texts(uint32_t number) const;
  std::vector<Message> children(uint32_t number) const;

 private:
  const MessageField* find(uint32_t number) const;

  std::vector<MessageField> fields_;
  int depth_;
};

}  // namespace quern::substrait
