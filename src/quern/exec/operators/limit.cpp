#include "quern/exec/operators/limit.h"

#include "quern/exec/operators/ordered_rows.h"
#include "quern/exec/operators/project.h"

namespace quern {

// The demand's filters stay above: dropping rows below a limit would let others in.
Stream lower_limit(const Limit& limit, const Demand& demand, Lowering& lowering) {
  const Schema columns = columns_among(limit.output, demand.columns);
  const auto rows =
      std::make_shared<OrderedRows>(lowering.options(), OrderedRows::Consumer::kLater, limit.count, limit.offset);
  lowering.close(lower_exactly(*limit.input(), columns, limit, lowering), limit, rows);
  return Stream::from(limit, read_stored(rows->stored(), first_positions(columns.size())), columns);
}

}  // namespace quern
