// expr/evaluator.h: runs expressions over batches whose columns are laid out as `input` says.
//
// Only the columns that the expressions read are touched; the others may be null. The error of a row is thrown only if
// the row is live: if it survives AND, OR and CASE, and no TRY encloses it.
// Threads: one at a time, since each remembers dictionaries and timings between batches.
#pragma once

#include <memory>
#include <vector>

#include "quern/expr/eval_options.h"
#include "quern/expr/expression.h"
#include "quern/vector/vector.h"

namespace quern {

/// Computes several expressions, and what they have in common once.
class Evaluator {
 public:
  Evaluator(const std::vector<ExprPtr>& exprs, const Schema& input, const EvalOptions& options, MemoryPool& pool);
  Evaluator(Evaluator&&) noexcept;
  ~Evaluator();

  /// A column for each expression, in any encoding. A bare column comes back as it is, even if it is lazy.
  Batch evaluate(const Batch& batch);

 private:
  class Program;
  std::unique_ptr<Program> program_;
};

/// Finds the rows for which a BOOLEAN expression is TRUE.
class Predicate {
 public:
  Predicate(const ExprPtr& predicate, const Schema& input, const EvalOptions& options, MemoryPool& pool);
  Predicate(Predicate&&) noexcept;
  ~Predicate();

  /// Sets or clears a bit for each row.
  void test(const Batch& batch, uint64_t* passed);
  /// Writes their positions, rising, and returns their number. `rows` has room for batch.size and a Buffer's padding.
  size_t select(const Batch& batch, uint32_t* rows);

 private:
  class Program;
  std::unique_ptr<Program> program_;
};

}  // namespace quern
