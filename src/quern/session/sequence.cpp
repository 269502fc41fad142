#include "quern/session/sequence.h"

#include "quern/base/error.h"
#include "quern/expr/scalar_kernel.h"
#include "quern/expr/sequence_calls.h"

namespace quern {
namespace {

class SequenceKernel final : public ScalarKernel {
 public:
  SequenceKernel(std::shared_ptr<Sequence> sequence, bool advances)
      : sequence_(std::move(sequence)), advances_(advances) {}

  VectorPtr apply(const KernelInput& input) override {
    const RowError error{ErrorCode::kOutOfRange,
                         advances_ ? "The sequence has run out" : "The sequence has given no number yet"};
    const MutableVectorPtr result = Vector::flat(input.type(), input.size, input.pool);
    for (size_t row = 0; row < input.size; ++row) {
      const std::optional<int64_t> number = advances_ ? sequence_->next() : sequence_->current();
      result->mutable_values<int64_t>()[row] = number.value_or(0);
      if (!number) input.fail_row(row, error);
    }
    return result;
  }

 private:
  std::shared_ptr<Sequence> sequence_;
  bool advances_;
};

}  // namespace

Sequence::Sequence(const sql::CreateSequence& options)
    : increment_(options.increment),
      min_(options.min.value_or(increment_ > 0 ? 1 : INT64_MIN)),
      max_(options.max.value_or(increment_ > 0 ? INT64_MAX : -1)),
      start_(options.start.value_or(increment_ > 0 ? min_ : max_)),
      cycles_(options.cycles) {
  if (increment_ == 0) fail(ErrorCode::kInvalidInput, "the INCREMENT of a sequence cannot be 0");
  if (start_ < min_ || start_ > max_)
    fail(ErrorCode::kInvalidInput, "the START of a sequence must be from its MINVALUE {} to its MAXVALUE {}", min_,
         max_);
}

std::optional<int64_t> Sequence::next() {
  const std::lock_guard lock(mutex_);
  const int128_t number = current_ ? int128_t{*current_} + increment_ : start_;
  if (number >= min_ && number <= max_) return current_ = static_cast<int64_t>(number);
  if (!cycles_) return std::nullopt;
  return current_ = increment_ > 0 ? min_ : max_;
}

std::optional<int64_t> Sequence::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

std::string Sequence::options_text() const {
  return fmt::format(" INCREMENT BY {} MINVALUE {} MAXVALUE {} START {}{}", increment_, min_, max_, start_,
                     cycles_ ? " CYCLE" : "");
}

ExprPtr make_sequence_call(std::shared_ptr<Sequence> sequence, std::string name, bool advances) {
  ScalarFunction function{.name = std::string(advances ? kNextValue : kCurrentValue), .is_volatile = true};
  function.make_kernel = [sequence = std::move(sequence), advances](const Expr&, const EvalOptions&) {
    return std::make_unique<SequenceKernel>(sequence, advances);
  };
  return make_call(std::make_shared<const ScalarFunction>(std::move(function)), TypeId::kBigInt,
                   {make_constant(Value::varchar(std::move(name)))});
}

}  // namespace quern
