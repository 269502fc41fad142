#include "quern/formats/endings.h"

#include "quern/base/text.h"

namespace quern {

std::string compression_by_ending(const std::string& path) {
  const std::string name = ascii_lower(path);
  return name.ends_with(".gz") ? "gzip" : name.ends_with(".zst") ? "zstd" : "none";
}

const char* compression_ending(Codec codec) {
  return codec == Codec::kGzip ? ".gz" : codec == Codec::kZstd ? ".zst" : "";
}

std::string without_compression(const std::string& path) {
  const std::string name = ascii_lower(path);
  return compression_by_ending(name) == "none" ? name : name.substr(0, name.rfind('.'));
}

}  // namespace quern
