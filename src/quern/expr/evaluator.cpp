#include "quern/expr/evaluator.h"

#include "quern/expr/eval/program.h"
#include "quern/vector/vector_ops.h"

namespace quern {

class Evaluator::Program : public eval::Program {
 public:
  using eval::Program::Program;
};

Evaluator::Evaluator(const std::vector<ExprPtr>& exprs, const Schema& input, const EvalOptions& options,
                     MemoryPool& pool)
    : program_(std::make_unique<Program>(exprs, input, options, pool)) {}
Evaluator::Evaluator(Evaluator&&) noexcept = default;
Evaluator::~Evaluator() = default;

Batch Evaluator::evaluate(const Batch& batch) {
  Batch result{batch.size};
  result.columns.reserve(program_->roots().size());
  eval::Frame frame(batch, program_->pool());
  RowErrors errors;
  for (const Program::Root& root : program_->roots()) {
    if (root.expr->is_column()) {
      result.columns.push_back(batch.columns[root.position]);
    } else if (batch.size == 0) {
      result.columns.push_back(make_vector(root.expr->type, {}, program_->pool()));
    } else {
      result.columns.push_back(root.node->evaluate(frame, errors));
      errors.throw_first();
    }
  }
  return result;
}

class Predicate::Program : public eval::Program {
 public:
  using eval::Program::Program;
};

Predicate::Predicate(const ExprPtr& predicate, const Schema& input, const EvalOptions& options, MemoryPool& pool)
    : program_(std::make_unique<Program>(std::vector{predicate}, input, options, pool)) {}
Predicate::Predicate(Predicate&&) noexcept = default;
Predicate::~Predicate() = default;

void Predicate::test(const Batch& batch, uint64_t* passed) {
  if (batch.size == 0) return;
  eval::Frame frame(batch, program_->pool());
  RowErrors errors;
  program_->roots().front().node->test(frame, true, passed, errors);
  errors.throw_first();
  passed[frame.num_words() - 1] &= bits::low_mask(batch.size - (frame.num_words() - 1) * 64);
}

size_t Predicate::select(const Batch& batch, uint32_t* rows) {
  const Buffer passed = Buffer::of<uint64_t>(bits::num_words(batch.size), program_->pool());
  test(batch, passed.as<uint64_t>());
  return bits::to_positions(passed.as<uint64_t>(), batch.size, rows);
}

}  // namespace quern
