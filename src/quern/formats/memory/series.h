// formats/memory/series.h: a source of evenly spaced BIGINT values, as range() and generate_series() give.
#pragma once

#include "quern/connector/table_source.h"

namespace quern {

/// start, start + step, ... up to `stop`, in one field that has the name of the source. Throws if `step` is 0.
TableSourcePtr make_series(std::string name, int64_t start, int64_t stop, int64_t step, bool includes_stop);

}  // namespace quern
