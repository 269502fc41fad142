#include "quern/exec/operators/aggregate.h"

#include <algorithm>
#include <unordered_map>

#include "quern/base/positions.h"
#include "quern/base/sequences.h"
#include "quern/connector/pooled_source.h"
#include "quern/exec/aggregate/choice.h"
#include "quern/exec/aggregate/concatenation.h"
#include "quern/exec/aggregate/extremes.h"
#include "quern/exec/aggregate/stream.h"
#include "quern/exec/aggregate/summary.h"
#include "quern/exec/operators/batch_transform.h"
#include "quern/expr/state/ordered.h"
#include "quern/plan/row_nodes.h"
#include "quern/plan/source_nodes.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

using Operand = GroupingCall::Operand;
using Positions = std::vector<size_t>;

/// Picks columns and adds constant ones.
std::shared_ptr<TransformFactory> arrange(std::vector<Operand> columns) {
  return batch_transform([columns = std::move(columns)](const OperatorContext& context) {
    return [&columns, &pool = context.pool](const Batch& batch) {
      Batch output{batch.size};
      for (const Operand& column : columns) {
        const Value* constant = std::get_if<Value>(&column);
        output.columns.push_back(constant != nullptr ? Vector::constant(*constant, batch.size, pool)
                                                     : batch.columns[std::get<size_t>(column)]);
      }
      return output;
    };
  });
}

/// The grouping by `keys` that makes `calls`, whose positions are all in a stream of the given types.
GroupingInput make_grouping(const std::vector<Type>& types, Positions keys, std::vector<GroupingCall> calls,
                            Grouping options) {
  Grouping grouping = std::move(options);
  grouping.num_keys = keys.size();
  Positions columns = std::move(keys);
  for (GroupingCall& call : calls) {
    for (Operand& operand : call.operands) {
      if (auto* position = std::get_if<size_t>(&operand)) *position = find_or_add(columns, *position);
    }
    if (call.filter) call.filter = find_or_add(columns, *call.filter);
  }
  for (const size_t position : columns) {
    grouping.row_types.push_back(position == GroupingInput::kOrdinal ? TypeId::kUBigInt : types[position]);
  }
  grouping.calls = std::move(calls);
  return {std::move(columns), std::make_shared<GroupStore>(std::move(grouping))};
}

/// The call that merges the states of `call`, which it expects at the end of a stream whose types it extends.
GroupingCall merging(const GroupingCall& call, std::vector<Type>& types) {
  GroupingCall merger{.make_accumulator = call.make_accumulator, .takes_states = true};
  const MemoryPoolPtr pool = MemoryPool::make_root();
  for (Type& type : call.make_accumulator(*pool)->state_types()) {
    merger.operands.emplace_back(types.size());
    types.push_back(std::move(type));
  }
  return merger;
}

bool is_holistic(const GroupingCall& call) {
  const MemoryPoolPtr pool = MemoryPool::make_root();
  return dynamic_cast<const Holistic*>(call.make_accumulator(*pool).get()) != nullptr;
}

bool reads_first_or_last_row(const AggregateCall& call) {
  if (call.function->ignores_nulls || call.distinct || call.filter || !call.order_by.empty()) return false;
  const MemoryPoolPtr pool = MemoryPool::make_root();
  return call.function->make_accumulator({}, *pool)->reads() != Accumulator::Reads::kEveryRow;
}

/// Whether its result is all of its rows, in the order of the input.
bool concatenates_rows(const AggregateCall& call) {
  if (!call.function->depends_on_order || call.distinct || call.filter || !call.order_by.empty()) return false;
  const MemoryPoolPtr pool = MemoryPool::make_root();
  const std::unique_ptr<Accumulator> accumulator = call.function->make_accumulator({}, *pool);
  const auto* holistic = dynamic_cast<const Holistic*>(accumulator.get());
  return holistic != nullptr && holistic->prefers_passes();
}

std::shared_ptr<TransformFactory> keep_ends_of_batches() {
  return batch_transform([](const OperatorContext& context) {
    return [&pool = context.pool](const Batch& batch) {
      const uint32_t ends[] = {0, static_cast<uint32_t>(batch.size - 1)};
      return batch.size > 2 ? take(batch, ends, pool) : batch;
    };
  });
}

bool reads_pooled_source(const PlanNode& node) {
  const PlanNode& input = *node.input();
  if (input.as<Project>() || input.as<Filter>()) return reads_pooled_source(input);
  return input.as<Scan>() && dynamic_cast<const PooledSource*>(input.as<Scan>()->source.get()) != nullptr;
}

class AggregateLowering {
 public:
  /// `spec` is the node, or its `grouping`.
  AggregateLowering(const PlanNode& node, const Aggregate& spec, Lowering& lowering)
      : node_(node),
        spec_(spec),
        partial_(node.as<PartialAggregate>()),
        final_(node.as<FinalAggregate>()),
        lowering_(lowering) {}

  Stream lower_streaming(const Demand& demand) {
    if (lowering_.options().fixed_partitions)
      fail(ErrorCode::kNotSupported, "A StreamingAggregate with fixed_partitions is not supported");
    sees_rows_in_order_ = true;
    Stream stream = lower_input(demand);
    add_streaming_aggregate(stream, node_, make_grouping(input_types_, key_positions_, calls_, {}), output_.columns);
    return stream;
  }

  Stream lower(const Demand& demand) {
    if (!only_concatenates()) return group(lower_input(demand));
    sees_rows_in_order_ = true;
    Stream input = lower_input(demand);
    GroupingInput grouping = make_grouping(input_types_, {}, calls_, {});
    return Stream::from(node_, concatenate(std::move(input), node_, std::move(grouping), lowering_), output_.columns);
  }

  Stream lower_over(Stream rows) {
    own_rows_ = std::move(rows);
    return lower({ids_of(spec_.derive_output())});
  }

  /// Without calls, the first groups that turn up will do.
  Stream lower_some(uint64_t num_groups, const Demand& demand) {
    Stream input = lower_input(demand);
    if (spec_.keys.empty() || !spec_.grouping_sets.empty()) return group(std::move(input));
    if (calls_.empty()) enough_groups_ = num_groups;
    if (calls_.empty() || num_groups == 0 || num_groups > GroupChoice::kMaxGroups) return group(std::move(input));
    const GroupChoice choice(num_groups);
    choice.thin_rows(input, node_, key_positions_);
    Stream groups = group(std::move(input));
    choice.keep_chosen(groups, node_, spec_.keys.size());
    return groups;
  }

 private:
  static constexpr size_t kInput = ~size_t{0};

  bool only_concatenates() const {
    return spec_.keys.empty() && spec_.grouping_sets.empty() && partial_ == nullptr && final_ == nullptr &&
           !spec_.aggregates.empty() && std::ranges::all_of(spec_.aggregates, concatenates_rows);
  }

  Stream group(Stream input) {
    const size_t num_keys = spec_.keys.size();
    sets_ = spec_.grouping_sets.empty() ? std::vector<Positions>{first_positions(num_keys)} : spec_.grouping_sets;
    for (Positions& set : sets_) {
      sort_distinct(set);
    }
    output_.branches.resize(sets_.size());
    if (std::find(is_distinct_.begin(), is_distinct_.end(), true) != is_distinct_.end()) {
      group_in_two_levels(std::move(input));
    } else {
      find_parents();
      group_children(kInput, std::move(input), input_types_, key_positions_, calls_);
    }
    return std::move(output_);
  }

  /// Gives a stream of every expression that the keys and the demanded calls read.
  Stream lower_input(const Demand& demand) {
    Positions demanded;
    Demand below;
    for (const Assignment& key : spec_.keys) {
      collect_columns(*key.expr, below.columns);
      key_positions_.push_back(position_of(key.expr));
      output_.columns.push_back(key.column);
    }
    if (spec_.grouping_sets.empty()) {
      below.filters = filters_below(spec_.keys, demand.filters);
    } else {
      output_.columns.push_back(spec_.set_index);
    }
    for (size_t i = 0; i < spec_.aggregates.size(); ++i) {
      const AggregateCall& call = spec_.aggregates[i];
      const Schema given = partial_ != nullptr ? partial_->states[i] : Schema{call.column};
      if (columns_among(given, demand.columns).empty()) continue;
      demanded.push_back(i);
      output_.columns.insert(output_.columns.end(), given.begin(), given.end());
      if (final_ != nullptr) {
        for (const ExprPtr& state : final_->states[i]) collect_columns(*state, below.columns);
        continue;
      }
      for (const ExprPtr& arg : call.args) collect_columns(*arg, below.columns);
      for (const SortKey& key : call.order_by) collect_columns(*key.expr, below.columns);
      if (call.filter) collect_columns(*call.filter, below.columns);
    }
    std::optional<Stream> given = own_rows_;
    if (!given && final_ == nullptr && !sees_rows_in_order_)
      given = lower_input_of_extremes(node_, spec_, below, lowering_);
    Stream input = given ? std::move(*given) : lowering_.lower(*node_.input(), below);
    sees_rows_in_order_ |= lowering_.options().threads == 1 && input.branches.size() == 1;
    for (const size_t i : demanded)
      final_ != nullptr ? add_merging(spec_.aggregates[i], final_->states[i]) : add_call(spec_.aggregates[i]);
    project(input, node_, exprs_);
    if (spec_.keys.empty() && final_ == nullptr && std::ranges::all_of(spec_.aggregates, reads_first_or_last_row))
      input.add(node_, keep_ends_of_batches(), input.columns);
    compact(input, node_);
    return input;
  }

  size_t position_of(const ExprPtr& expr) {
    for (auto [entry, end] = positions_by_hash_.equal_range(expr->hash); entry != end && !expr->is_volatile; ++entry) {
      if (same_expr(*exprs_[entry->second], *expr)) return entry->second;
    }
    positions_by_hash_.emplace(expr->hash, exprs_.size());
    exprs_.push_back(expr);
    input_types_.push_back(expr->type);
    return exprs_.size() - 1;
  }

  Operand operand_of(const ExprPtr& expr, const ExprPtr& filter) {
    if (expr->is_constant()) return expr->value;
    if (!filter || !expr->can_fail) return position_of(expr);
    return position_of(
        make_expr({ExprKind::kCase, expr->type, {filter, expr, make_constant(Value::null(expr->type))}}));
  }

  void add_merging(const AggregateCall& call, const std::vector<ExprPtr>& states) {
    GroupingCall lowered{.takes_states = true};
    for (const ExprPtr& state : states) lowered.operands.emplace_back(position_of(state));
    lowered.make_accumulator = [function = call.function, options = lowering_.options().eval](MemoryPool& pool) {
      return function->make_accumulator(options, pool);
    };
    calls_.push_back(std::move(lowered));
    is_distinct_.push_back(false);
  }

  void add_call(const AggregateCall& call) {
    const AggregateFunction& function = *call.function;
    const bool is_distinct = call.distinct && !function.ignores_duplicates && !call.args.empty();
    GroupingCall lowered{.ignores_duplicates = function.ignores_duplicates};
    std::vector<Type> types;
    std::vector<Direction> directions;
    const auto add_operand = [&](const ExprPtr& expr) {
      lowered.operands.push_back(operand_of(expr, call.filter));
      types.push_back(expr->type);
    };
    if (function.depends_on_order && partial_ == nullptr) {
      for (const SortKey& key : call.order_by) {
        add_operand(key.expr);
        directions.push_back({key.descending, key.nulls_first});
      }
      // What settles the order beyond ORDER BY, so that the result does not depend on how the work was shared.
      if (is_distinct) {
        add_operand(call.args.front());
        directions.emplace_back();
      } else if (function.role != AggregateRole::kAnyValue && sees_rows_in_order_) {
        keeps_order_ = true;
      } else if (function.role != AggregateRole::kAnyValue) {
        lowered.operands.emplace_back(GroupingInput::kOrdinal);
        types.emplace_back(TypeId::kUBigInt);
        directions.emplace_back();
      }
    }
    for (const ExprPtr& arg : call.args) add_operand(arg);
    if (is_distinct && call.args.front()->is_constant()) {  // The first level needs a key.
      lowered.operands[directions.size()] = position_of(call.args.front());
    }
    if (call.filter) lowered.filter = position_of(call.filter);
    lowered.make_accumulator = [function = call.function, types, directions,
                                options = lowering_.options().eval](MemoryPool& pool) {
      return directions.empty() ? function->make_accumulator(options, pool)
                                : make_ordered_accumulator(*function, types, directions, options, pool);
    };
    calls_.push_back(std::move(lowered));
    is_distinct_.push_back(is_distinct);
  }

  /// `positions` says where each of the node's keys is.
  Positions keys_of(size_t set, const Positions& positions) const {
    Positions keys;
    for (const size_t key : sets_[set]) keys.push_back(positions[key]);
    return keys;
  }

  Branch read(const std::shared_ptr<GroupStore>& store, std::vector<Operand> columns) const {
    return {{&node_, store}, {{&node_, arrange(std::move(columns))}}};
  }

  /// Makes a store of the set's results a branch of the output.
  void give(size_t set, const std::shared_ptr<GroupStore>& store) {
    output_.branches[set] = {{&node_, store}};
    if (spec_.grouping_sets.empty()) return;
    std::vector<Operand> columns;
    for (const Assignment& key : spec_.keys) columns.emplace_back(Value::null(key.column.type));
    for (size_t i = 0; i < sets_[set].size(); ++i) columns[sets_[set][i]] = i;
    columns.emplace_back(Value::integer(static_cast<int32_t>(set)));
    for (size_t i = 0; columns.size() < output_.columns.size(); ++i) columns.emplace_back(sets_[set].size() + i);
    output_.branches[set] = read(store, std::move(columns));
  }

  void close(std::vector<Branch> branches, const std::vector<Type>& types, std::vector<GroupingInput> groupings,
             bool reads_own_node) {
    Schema columns;
    for (const Type& type : types) columns.push_back({.type = type});
    lowering_.close({std::move(columns), std::move(branches)}, node_,
                    make_aggregate_sink(std::move(groupings), reads_own_node));
  }

  /// A set's parent is the smallest set that has all its keys and more. Holistic states are as large as the rows.
  void find_parents() {
    parents_.assign(sets_.size(), kInput);
    if (sets_.size() == 1 || keeps_order_ || std::any_of(calls_.begin(), calls_.end(), is_holistic)) return;
    for (size_t set = 0; set < sets_.size(); ++set) {
      for (size_t other = 0; other < sets_.size(); ++other) {
        const Positions& keys = sets_[other];
        if (keys.size() > sets_[set].size() && (parents_[set] == kInput || keys.size() < sets_[parents_[set]].size()) &&
            std::includes(keys.begin(), keys.end(), sets_[set].begin(), sets_[set].end())) {
          parents_[set] = other;
        }
      }
    }
  }

  /// Computes the sets below `parent` from the input or the parent's states, whichever `stream` is.
  void group_children(size_t parent, Stream stream, const std::vector<Type>& types, const Positions& key_positions,
                      const std::vector<GroupingCall>& calls) {
    std::vector<GroupingInput> groupings;
    std::vector<std::pair<size_t, std::shared_ptr<GroupStore>>> inner_sets;
    for (size_t set = 0; set < sets_.size(); ++set) {
      if (parents_[set] != parent && set != parent) continue;
      const bool is_inner = set != parent && std::find(parents_.begin(), parents_.end(), set) != parents_.end();
      groupings.push_back(
          make_grouping(types, keys_of(set, key_positions), calls,
                        {.gives_states = is_inner || partial_ != nullptr,
                         .is_merged = set == parent,
                         .keeps_order = keeps_order_,
                         .feeds_own_node = is_inner,
                         .may_borrow = !keeps_order_ && reads_pooled_source(node_),
                         .enough_groups = enough_groups_,
                         .expected_rows = parent == kInput ? node_.input()->estimated_rows : std::nullopt}));
      is_inner ? void(inner_sets.emplace_back(set, groupings.back().store)) : give(set, groupings.back().store);
    }
    close(std::move(stream.branches), types, std::move(groupings), parent != kInput);

    for (const auto& [set, store] : inner_sets) {
      std::vector<Type> state_types;
      Positions positions(spec_.keys.size());
      for (const size_t key : sets_[set]) {
        positions[key] = state_types.size();
        state_types.push_back(spec_.keys[key].column.type);
      }
      std::vector<GroupingCall> mergers;
      for (const GroupingCall& call : calls_) mergers.push_back(merging(call, state_types));
      group_children(set, Stream::from(node_, store, {}), state_types, positions, mergers);
    }
  }

  static Positions columns_read(const GroupingCall& call) {
    Positions columns;
    for (const Operand& operand : call.operands) {
      if (const auto* position = std::get_if<size_t>(&operand)) find_or_add(columns, *position);
    }
    if (call.filter) find_or_add(columns, *call.filter);
    return columns;
  }

  /// The first level has, for each set, a grouping for the plain calls and one for each list of DISTINCT operands.
  void group_in_two_levels(Stream input) {
    std::vector<GroupingCall> plain_calls;
    std::vector<Positions> operand_lists;
    for (size_t i = 0; i < calls_.size(); ++i) {
      if (!is_distinct_[i]) {
        plain_calls.push_back(calls_[i]);
      } else if (std::count(operand_lists.begin(), operand_lists.end(), columns_read(calls_[i])) == 0) {
        operand_lists.push_back(columns_read(calls_[i]));
      }
    }
    std::vector<GroupingInput> groupings;
    std::vector<std::vector<std::shared_ptr<GroupStore>>> stores(sets_.size());
    for (size_t set = 0; set < sets_.size(); ++set) {
      for (const Positions& operands : operand_lists) {
        Positions keys = keys_of(set, key_positions_);
        keys.insert(keys.end(), operands.begin(), operands.end());
        groupings.push_back(make_grouping(input_types_, std::move(keys), {}, {.feeds_own_node = true}));
        stores[set].push_back(groupings.back().store);
      }
      if (plain_calls.empty()) continue;
      groupings.push_back(make_grouping(input_types_, keys_of(set, key_positions_), plain_calls,
                                        {.gives_states = true, .keeps_order = keeps_order_, .feeds_own_node = true}));
      stores[set].push_back(groupings.back().store);
    }
    close(std::move(input.branches), input_types_, std::move(groupings), false);
    for (size_t set = 0; set < sets_.size(); ++set) group_second_level(set, operand_lists, stores[set]);
  }

  /// Each store of the first level is a branch, in which the columns of the others are NULL, their filters included.
  void group_second_level(size_t set, const std::vector<Positions>& operand_lists,
                          const std::vector<std::shared_ptr<GroupStore>>& stores) {
    const size_t num_keys = sets_[set].size();
    std::vector<Type> types;
    for (const size_t key : sets_[set]) types.push_back(spec_.keys[key].column.type);
    std::vector<GroupingCall> calls(calls_.size());
    Positions starts;  // Of each store's columns, which end with one that is true in its own branch.
    for (size_t store = 0; store < stores.size(); ++store) {
      starts.push_back(types.size());
      const bool is_plain = store == operand_lists.size();
      Positions operands = is_plain ? Positions() : operand_lists[store];
      for (const size_t position : operands) types.push_back(input_types_[position]);
      Positions served;
      for (size_t i = 0; i < calls_.size(); ++i) {
        if (is_distinct_[i] == is_plain || (!is_plain && columns_read(calls_[i]) != operands)) continue;
        served.push_back(i);
        calls[i] = is_plain ? merging(calls_[i], types) : calls_[i];
        if (is_plain) continue;
        for (Operand& operand : calls[i].operands) {
          if (auto* position = std::get_if<size_t>(&operand))
            *position = starts.back() + find_or_add(operands, *position);
        }
        if (calls[i].filter) calls[i].filter = starts.back() + find_or_add(operands, *calls[i].filter);
      }
      for (const size_t i : served) {
        if (!calls[i].filter && stores.size() > 1) calls[i].filter = types.size();
      }
      types.emplace_back(TypeId::kBoolean);
    }
    starts.push_back(types.size());

    std::vector<Branch> branches;
    for (size_t store = 0; store < stores.size(); ++store) {
      std::vector<Operand> columns;
      for (const Type& type : types) columns.emplace_back(Value::null(type));
      for (size_t key = 0; key < num_keys; ++key) columns[key] = key;
      for (size_t i = starts[store]; i + 1 < starts[store + 1]; ++i) columns[i] = num_keys + i - starts[store];
      columns[starts[store + 1] - 1] = Value::boolean(true);
      branches.push_back(read(stores[store], std::move(columns)));
    }
    GroupingInput grouping =
        make_grouping(types, first_positions(num_keys), std::move(calls), {.keeps_order = keeps_order_});
    give(set, grouping.store);
    close(std::move(branches), types, {std::move(grouping)}, true);
  }

  const PlanNode& node_;
  const Aggregate& spec_;
  const PartialAggregate* partial_;
  const FinalAggregate* final_;
  Lowering& lowering_;
  std::optional<Stream> own_rows_;  // In place of the node's input.
  std::vector<ExprPtr> exprs_;      // The columns of the input, as projected.
  std::unordered_multimap<uint64_t, size_t> positions_by_hash_;
  std::vector<Type> input_types_;
  Positions key_positions_;
  std::vector<GroupingCall> calls_;  // The demanded ones, over the input.
  std::vector<bool> is_distinct_;
  bool sees_rows_in_order_ = false;
  bool keeps_order_ = false;
  uint64_t enough_groups_ = UINT64_MAX;
  std::vector<Positions> sets_;  // Of the node's keys, rising.
  Positions parents_;
  Stream output_;
};

}  // namespace

Stream lower_aggregate(const Aggregate& node, const Demand& demand, Lowering& lowering) {
  if (std::optional<Stream> known = lower_from_summary(node, lowering)) return std::move(*known);
  return AggregateLowering(node, node, lowering).lower(demand);
}

Stream lower_some_groups(const Aggregate& node, uint64_t num_groups, const Demand& demand, Lowering& lowering) {
  return AggregateLowering(node, node, lowering).lower_some(num_groups, demand);
}

Stream aggregate_stream(Stream rows, const PlanNode& node, const Aggregate& spec, Lowering& lowering) {
  return AggregateLowering(node, spec, lowering).lower_over(std::move(rows));
}

Stream lower_partial_aggregate(const PartialAggregate& node, const Demand& demand, Lowering& lowering) {
  return AggregateLowering(node, node.grouping, lowering).lower(demand);
}

Stream lower_final_aggregate(const FinalAggregate& node, const Demand& demand, Lowering& lowering) {
  return AggregateLowering(node, node.grouping, lowering).lower(demand);
}

Stream lower_streaming_aggregate(const StreamingAggregate& node, const Demand& demand, Lowering& lowering) {
  return AggregateLowering(node, node.grouping, lowering).lower_streaming(demand);
}

}  // namespace quern
