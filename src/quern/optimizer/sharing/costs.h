// optimizer/sharing/costs.h: rough nanoseconds for running a plan again, and for keeping its rows instead.
#pragma once

#include "quern/optimizer/estimates/estimator.h"

namespace quern::optimizer {

/// Counts scans and aggregates. What joins cost depends too much on the sideways filters from above.
double cost_to_run(const PlanPtr& plan, Estimator& estimator);
/// Includes a charge for the memory.
double cost_to_share(double rows, const Schema& columns, size_t num_reads);

}  // namespace quern::optimizer
