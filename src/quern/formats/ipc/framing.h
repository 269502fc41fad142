// formats/ipc/framing.h: how Arrow IPC lays out its messages.
//
// A message is kContinuation, the size of its metadata in 4 bytes, that FlatBuffer, and a body, each padded to 8 bytes.
// A stream is a schema, dictionaries and record batches, and a size of 0. A file is kMagic, padding, a stream, a footer
// that lists the messages, its size in 4 bytes, and kMagic. In a compressed body each buffer follows its size in 8
// bytes.
#pragma once

#include <cstdint>
#include <string_view>

#include "quern/formats/damaged.h"

namespace quern::ipc {

inline constexpr std::string_view kMagic = "ARROW1";
inline constexpr uint32_t kContinuation = 0xffffffff;
inline constexpr size_t kAlignment = 8;
/// In place of the size of a compressed buffer.
inline constexpr int64_t kLeftUncompressed = -1;

}  // namespace quern::ipc
