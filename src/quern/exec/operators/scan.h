// exec/operators/scan.h: the queue between a table scan's planners and its readers, shared by all drivers.
#pragma once

#include "quern/exec/lowering.h"
#include "quern/plan/source_nodes.h"

namespace quern {

Stream lower_scan(const Scan& scan, const Demand& demand, Lowering& lowering);

}  // namespace quern
