#include "quern/expr/row_function.h"

#include <algorithm>

#include "quern/vector/vector_ops.h"

namespace quern::detail {
namespace {

/// The first row from `row` on whose bit is `value`, or `size`.
size_t find_bit(const uint64_t* words, size_t row, size_t size, bool value) {
  while (row < size) {
    const uint64_t rest = (value ? words[row / 64] : ~words[row / 64]) >> (row % 64);
    if (rest != 0) return std::min(size, row + std::countr_zero(rest));
    row += 64 - row % 64;
  }
  return size;
}

bool is_text(const Type& type) { return type.storage() == Storage::kString; }

size_t row_of_shortest(const StringRef* texts, const uint64_t* valid, size_t size) {
  uint64_t least = UINT64_MAX;
  bits::for_each(valid, size, [&](size_t row) { least = std::min(least, uint64_t{texts[row].size()} << 32 | row); });
  return static_cast<uint32_t>(least);
}

/// A copy of the values in which each row that is not `valid` has the value of the row `model`.
Buffer with_gaps_filled(const void* values, size_t width, const uint64_t* valid, size_t size, size_t model,
                        MemoryPool& pool) {
  Buffer filled = Buffer::allocate(size * width, pool);
  std::memcpy(filled.data(), values, size * width);
  visit_width(width, [&]<typename T>() {
    const auto value = load_unaligned<T>(filled.data() + model * sizeof(T));
    bits::for_each<false>(valid, size,
                          [to = filled.data(), value](size_t row) { store_unaligned(to + row * sizeof(T), value); });
  });
  return filled;
}

}  // namespace

void RowBatch::set_null(size_t row) { result.set_null(row, input.pool); }

void RowBatch::fail(size_t row, RowError error) {
  if (result.is_null(row)) return;  // It was run only to spare a branch.
  set_null(row);
  input.fail_row(row, error);
}

RowKernelBase::RowKernelBase(bool wants_ascii, bool keeps_ascii)
    : wants_ascii_(wants_ascii), keeps_ascii_(keeps_ascii) {}

RowKernelBase::~RowKernelBase() = default;

VectorPtr RowKernelBase::flat_argument(const KernelInput& input, size_t position) {
  const VectorPtr& arg = input.args[position];
  if (!arg->is_constant()) return flatten(arg, input.pool);
  constants_.resize(input.args.size());
  Repeated& repeated = constants_[position];
  if (repeated.base != arg->base() || repeated.flat->size() < input.size) {
    repeated = {arg->base(), flatten(arg, input.pool)};
  }
  return repeated.flat;
}

void RowKernelBase::run_valid_rows(RowBatch& batch, const uint64_t* valid) {
  const size_t size = batch.input.size;
  if (valid == nullptr) return run(batch, 0, size);
  // Going through a few NULLs is cheaper than stopping at each, but a volatile function would notice.
  if (!batch.input.call.is_volatile && 2 * bits::count(valid, size) > size) {
    const std::span<const VectorPtr> args = batch.input.args;
    // The text behind a NULL is safe to follow, and is UTF-8.
    if (args.size() == 1 && args[0]->type() == TypeId::kVarchar) return run(batch, 0, size);
    // Other calls may rely on what their arguments hold, so a NULL row repeats a valid one, which must not be costly.
    const auto is_constant = [](const VectorPtr& arg) { return arg->is_constant(); };
    const auto has_one_cost = [](const VectorPtr& arg) { return arg->is_constant() || !is_text(arg->type()); };
    const bool is_of_one_text = !has_one_cost(args[0]) && std::all_of(args.begin() + 1, args.end(), is_constant);
    if (is_of_one_text || (!is_text(batch.result.type()) && std::all_of(args.begin(), args.end(), has_one_cost))) {
      const size_t model = is_of_one_text ? row_of_shortest(static_cast<const StringRef*>(batch.args[0]), valid, size)
                                          : find_bit(valid, 0, size, true);
      std::array<Buffer, Overload::kMaxArgs> filled;
      for (size_t i = 0; i < args.size(); ++i) {
        if (args[i]->is_constant()) continue;
        const size_t width = storage_width(args[i]->type().storage());
        filled[i] = with_gaps_filled(batch.args[i], width, valid, size, model, batch.input.pool);
        batch.args[i] = filled[i].data();
      }
      return run(batch, 0, size);
    }
  }
  std::memset(batch.result.mutable_values<uint8_t>(), 0, size * storage_width(batch.result.type().storage()));
  for (size_t begin = find_bit(valid, 0, size, true); begin < size;) {
    const size_t end = find_bit(valid, begin, size, false);
    run(batch, begin, end);
    begin = find_bit(valid, end, size, true);
  }
}

VectorPtr RowKernelBase::apply(const KernelInput& input) {
  const MutableVectorPtr result = Vector::flat(input.type(), input.size, input.pool);
  RowBatch batch{input, *result, StringWriter(input.pool)};
  batch.is_ascii = true;
  std::array<VectorPtr, Overload::kMaxArgs> args;
  Buffer validity;
  for (size_t i = 0; i < input.args.size(); ++i) {
    args[i] = flat_argument(input, i);
    batch.args[i] = args[i]->values<uint8_t>();
    validity = intersect_validity(validity, args[i]->validity_buffer(), input.size, input.pool);
    if (!is_text(args[i]->type())) continue;
    if (batch.is_ascii && !args[i]->is_ascii()) {
      const bool is_constant = input.args[i]->is_constant();
      batch.is_ascii = (wants_ascii_ || is_constant) && measure_ascii(is_constant ? input.args[i]->base() : args[i]);
    }
    if (is_text(input.type())) result->keep_alive(args[i]->string_buffers());
  }
  result->set_validity(validity);
  run_valid_rows(batch, validity.as<uint64_t>());
  if (is_text(input.type())) {
    result->keep_alive(batch.writer.buffers());
    result->set_ascii(keeps_ascii_ && batch.is_ascii);
  }
  return result;
}

}  // namespace quern::detail
