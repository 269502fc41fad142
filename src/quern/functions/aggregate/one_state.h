// functions/aggregate/one_state.h: makes an accumulator from a plain struct that holds the state of one group.
//
//   struct Product {
//     double value = 1;                 // A default-made state is that of no rows.
//     void add(double x);               // Not called for a row with a NULL.
//     void merge(const Product& later);
//   };
//
// It may also have add_run(size, const double* x), which takes a long run of one group's rows at once.
// A function of the state gives the result, or nullopt for NULL, so one struct can serve several aggregates.
// States travel as BLOBs of their bytes.
#pragma once

#include <optional>
#include <tuple>

#include "quern/expr/state/columns.h"
#include "quern/functions/aggregate/binding.h"
#include "quern/vector/vector_ops.h"

namespace quern::aggregates {

/// The part that does not depend on the struct.
class PlainStates : public Accumulator {
 public:
  void update(const RowGroups& groups, Columns args) final;
  std::vector<VectorPtr> states(size_t begin, size_t count) final;
  std::vector<Type> state_types() const final { return {TypeId::kBlob}; }
  bool allows_many_readers() const final { return true; }

 protected:
  PlainStates(size_t state_size, MemoryPool& pool) : state_size_(state_size), pool_(pool) {}

  /// The arguments are flat, without NULLs.
  virtual void add_rows(const RowGroups& groups, Columns args) = 0;
  virtual const void* state_at(size_t group) const = 0;
  MemoryPool& pool() const { return pool_; }

 private:
  size_t state_size_;
  MemoryPool& pool_;
};

template <typename State, typename Result, typename Add = decltype(&State::add)>
class OneState;

template <typename State, typename Result, typename... Args>
class OneState<State, Result, void (State::*)(Args...)> final : public PlainStates {
 public:
  using Finish = std::optional<Result> (*)(const State&);

  OneState(Type type, Finish finish, MemoryPool& pool)
      : PlainStates(sizeof(State), pool), type_(std::move(type)), finish_(finish), states_(pool) {}

  void resize(size_t num_groups) override { states_.resize(num_groups, State{}); }
  void clear() override { states_.clear(); }

  void merge(const RowGroups& groups, Columns states) override {
    const VectorPtr flat = flatten(states[0], pool());
    const auto* bytes = flat->values<StringRef>();
    for (const uint32_t group : groups.ids) states_[group].merge(load_unaligned<State>(bytes++->data()));
  }

  VectorPtr results(size_t begin, size_t count) override {
    MutableVectorPtr results = Vector::flat(type_, count, pool());
    for (size_t i = 0; i < count; ++i) {
      const std::optional<Result> result = finish_(states_[begin + i]);
      results->mutable_values<Result>()[i] = result.value_or(Result{});
      if (!result) results->set_null(i, pool());
    }
    return results;
  }

 private:
  static constexpr size_t kLongRun = 32;

  void add_rows(const RowGroups& groups, Columns args) override {
    add_rows(groups, args, std::index_sequence_for<Args...>());
  }
  template <size_t... kIndex>
  void add_rows(const RowGroups& groups, Columns args, std::index_sequence<kIndex...>) {
    const std::tuple values{args[kIndex]->template values<Args>()...};
    const auto add = [values](State& state, size_t row) { state.add(std::get<kIndex>(values)[row]...); };
    if (groups.run_ends.empty()) return groups.for_each_row(states_, add);
    groups.for_each_run([&](uint32_t group, size_t begin, size_t end) {
      if constexpr (requires { &State::add_run; }) {
        if (end - begin >= kLongRun) return states_[group].add_run(end - begin, std::get<kIndex>(values) + begin...);
      }
      State state = states_[group];  // So that it stays in registers.
      for (size_t row = begin; row < end; ++row) add(state, row);
      states_[group] = state;
    });
  }
  const void* state_at(size_t group) const override { return states_.data() + group; }

  Type type_;
  Finish finish_;
  PoolArray<State> states_;
};

template <typename State, typename Result>
AccumulatorMaker one_state(const Type& result, std::optional<Result> (*finish)(const State&)) {
  return maker<OneState<State, Result>>(result, finish);
}

/// The binder of a function whose `num_args` arguments are DOUBLE.
AggregateBinder of_doubles(size_t num_args, Type result, AccumulatorMaker make, Traits traits = {});

}  // namespace quern::aggregates
