// expr/value_filters.h: more column filters, for the kernels of comparisons and IN.
//
// These and range filters of integers also take the BIGINT base of a narrow vector.
#pragma once

#include <vector>

#include "quern/expr/column_filter.h"
#include "quern/expr/comparison_roles.h"

namespace quern {

/// Passes the given values, of a type that is not nested. NULLs among them are ignored, and NULL does not pass.
ColumnFilterPtr make_set_filter(const Type& type, std::vector<Value> values);

/// The values x for which `x role constant` holds. Requires kEqual or an order comparison.
ValueRange range_of_comparison(Role role, const Value& constant);

/// The bytes that every StringRef holds inline.
inline constexpr size_t kHeadBytes = 4;

/// Sets the bit of each string that may start with `prefix`, judging by its first kHeadBytes, and clears the others.
void test_string_heads(const StringRef* values, size_t size, std::string_view prefix, uint64_t* passed);
/// Sets or clears a bit for each string.
void test_string_equal(const StringRef* values, size_t size, const StringRef& wanted, uint64_t* passed);

}  // namespace quern
