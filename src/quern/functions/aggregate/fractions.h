// functions/aggregate/fractions.h: the constant fraction of a quantile, or a list of them.
#pragma once

#include "quern/functions/aggregate/binding.h"

namespace quern::aggregates {

struct Fractions {
  std::vector<double> values;  // From -1 to 1; a negative one counts from the greatest value down.
  bool is_list = false;

  /// From the second argument.
  static Fractions of(const CallRequest& request);

  Type result_type(const Type& element) const { return is_list ? Type::list(element) : element; }
  /// The results, from a row for each group and fraction. Groups that are NULL in `validity` had no values.
  VectorPtr results(const VectorPtr& quantiles, size_t num_groups, Buffer validity, MemoryPool& pool) const;
};

}  // namespace quern::aggregates
