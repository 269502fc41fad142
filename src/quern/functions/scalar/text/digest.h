// functions/scalar/text/digest.h: MD5 (RFC 1321), SHA-1 and SHA-256 (FIPS 180-4) of bytes in memory.
//
// They are here because loading a cryptography library would take longer than the shell's whole start.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace quern::scalar {

std::array<char, 16> md5_digest(std::string_view bytes);
std::array<char, 20> sha1_digest(std::string_view bytes);
std::array<char, 32> sha256_digest(std::string_view bytes);

}  // namespace quern::scalar
