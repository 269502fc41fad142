// formats/endings.h: what the ending of a path says of its compression.
#pragma once

#include <string>

#include "quern/io/codec.h"

namespace quern {

/// "gzip", "zstd" or "none".
std::string compression_by_ending(const std::string& path);
/// For a text file: ".gz", ".zst" or "".
const char* compression_ending(Codec codec);
/// The path in lower case, without an ending that names a compression.
std::string without_compression(const std::string& path);

}  // namespace quern
