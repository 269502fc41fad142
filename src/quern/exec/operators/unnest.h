// exec/operators/unnest.h: a row for each element of a list.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/row_nodes.h"

namespace quern {

Stream lower_unnest(const Unnest& unnest, const Demand& demand, Lowering& lowering);

}  // namespace quern
