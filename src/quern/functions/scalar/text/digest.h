// functions/scalar/text/digest.h: MD5 (RFC 1321), SHA-1 and SHA-256 (FIPS 180-4) of several texts at once.
//
// Each step of a digest waits for the one before, so the speed comes from giving each SIMD lane a text of its own. No
// library does that, and loading one would take longer than the shell's whole start.
#pragma once

#include <cstddef>
#include <span>

#include "quern/vector/string_ref.h"

namespace quern::scalar {

struct DigestMethod {
  size_t size;  // Of one digest, in bytes.
  /// Writes the digests one after another.
  void (*compute)(std::span<const StringRef> texts, char* out);
};

void md5_digests(std::span<const StringRef> texts, char* out);
void sha1_digests(std::span<const StringRef> texts, char* out);
void sha256_digests(std::span<const StringRef> texts, char* out);

inline constexpr DigestMethod kMd5{16, md5_digests};
inline constexpr DigestMethod kSha1{20, sha1_digests};
inline constexpr DigestMethod kSha256{32, sha256_digests};

}  // namespace quern::scalar
