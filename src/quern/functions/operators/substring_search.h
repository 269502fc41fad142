// functions/operators/substring_search.h: finds a fixed text with SIMD.
//
// Every haystack must be followed by Buffer::kPadding readable bytes, as the strings of a vector are.
#pragma once

#include <cstdint>
#include <string_view>

#include "quern/vector/string_ref.h"

namespace quern {

/// As haystack.find(needle).
size_t find_substring(std::string_view haystack, std::string_view needle);

/// Sets or clears a bit for each string, by whether it contains `needle`. Strings that lie one after another in memory,
/// as those of a Parquet page do, are searched as one text.
void test_contains(const StringRef* strings, size_t size, std::string_view needle, uint64_t* passed);

}  // namespace quern
