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

/// Clears the bits of strings that cannot contain `needle`, judging by three of its bytes. No branch depends on the
/// outcome, so it is much quicker than find_substring() where some strings do and some do not.
void sift_by_substring(const StringRef* strings, size_t size, std::string_view needle, uint64_t* candidates);

}  // namespace quern
