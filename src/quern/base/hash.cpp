#include "quern/base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace quern {

uint64_t hash_bytes(const void* data, size_t size) { return XXH3_64bits(data, size); }

}  // namespace quern
