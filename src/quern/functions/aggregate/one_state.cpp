#include "quern/functions/aggregate/one_state.h"

namespace quern::aggregates {

void PlainStates::update(const RowGroups& groups, Columns args) {
  std::vector<VectorPtr> flat;
  for (const VectorPtr& arg : args) flat.push_back(flatten(arg, pool_));
  without_nulls(flat, groups, flat, pool_, [this](const RowGroups& kept, Columns rows) { add_rows(kept, rows); });
}

std::vector<VectorPtr> PlainStates::states(size_t begin, size_t count) {
  const Buffer bytes = Buffer::allocate(count * state_size_, pool_);
  if (count > 0) std::memcpy(bytes.data(), state_at(begin), bytes.size());
  MutableVectorPtr blobs = Vector::flat(TypeId::kBlob, count, pool_);
  for (size_t i = 0; i < count; ++i)
    blobs->mutable_values<StringRef>()[i] = {bytes.as<char>() + i * state_size_, state_size_};
  blobs->keep_alive(bytes);
  return {std::move(blobs)};
}

AggregateBinder of_doubles(size_t num_args, Type result, AccumulatorMaker make, Traits traits) {
  return [=](const CallRequest& request) {
    std::vector<ExprPtr> args;
    for (size_t i = 0; i < num_args; ++i) args.push_back(request.coerced(i, TypeId::kDouble));
    return bind_call(request, std::move(args), result, make, traits);
  };
}

}  // namespace quern::aggregates
