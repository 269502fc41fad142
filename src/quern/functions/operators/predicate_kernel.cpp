#include "quern/functions/operators/predicate_kernel.h"

#include "quern/expr/bitmap_kernels.h"

namespace quern {

VectorPtr PredicateKernel::apply(const KernelInput& input) {
  const Buffer words = Buffer::of<uint64_t>(bits::num_words(input.size), input.pool);
  Outcome outcome = compute(input, words.as<uint64_t>());
  const MutableVectorPtr result = Vector::flat(TypeId::kBoolean, input.size, input.pool);
  bits_to_bytes(words.as<uint64_t>(), input.size, !outcome.is_negated, result->mutable_values<uint8_t>());
  result->set_validity(std::move(outcome.validity));
  return result;
}

void PredicateKernel::test(const KernelInput& input, bool wanted, uint64_t* passed) {
  const Outcome outcome = compute(input, passed);
  const size_t num_words = bits::num_words(input.size);
  if (wanted == outcome.is_negated) {
    for (size_t i = 0; i < num_words; ++i) passed[i] = ~passed[i];
  }
  if (const uint64_t* valid = outcome.validity.as<uint64_t>()) {
    for (size_t i = 0; i < num_words; ++i) passed[i] &= valid[i];
  }
}

}  // namespace quern
