// formats/columnar/exact_summary.h: adds up what the footers of a table's files vouch for.
#pragma once

#include "quern/formats/columnar/table.h"

namespace quern::columnar {

/// Knows nothing unless every file is known, and stores the field in the table's type.
ExactSummary summarize_exactly(const Table& table, size_t field);

}  // namespace quern::columnar
