#include "quern/exec/join/order.h"

#include "quern/exec/sort/radix_sort.h"
#include "quern/expr/evaluator.h"
#include "quern/expr/row_errors.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kFanBits = 3;
constexpr size_t kFan = size_t{1} << kFanBits;

/// The tree keeps maxima, so an upper bound is answered on inverted codes.
uint64_t tree_code(const JoinBound& bound, uint64_t code) { return bound.is_upper() ? ~code : code; }

}  // namespace

JoinOrderSpec JoinOrderSpec::choose(std::vector<JoinBound> bounds) {
  if (bounds.empty()) return {};
  ExprPtr sorted = bounds.front().build;
  for (const JoinBound& bound : bounds) {
    const auto closes_band = [&](const JoinBound& other) {
      return other.is_upper() != bound.is_upper() && same_expr(*other.build, *bound.build);
    };
    if (std::none_of(bounds.begin(), bounds.end(), closes_band)) continue;
    sorted = bound.build;
    break;
  }
  const auto is_sorted = [&](const JoinBound& bound) { return same_expr(*bound.build, *sorted); };
  const size_t num_sorted = std::partition(bounds.begin(), bounds.end(), is_sorted) - bounds.begin();
  bounds.resize(std::min(bounds.size(), num_sorted + 1));
  return {std::move(bounds), num_sorted};
}

size_t JoinOrder::estimate_bytes(const JoinOrderSpec& spec, size_t num_rows, size_t row_bytes) {
  if (spec.bounds.empty()) return 0;
  constexpr size_t kOperandBytes = 2 * sizeof(uint64_t) + 3;  // Its codes by row and by place, NULLs, and a tree.
  const auto operand_bytes = [&](const JoinBound& bound) {
    return num_rows * kOperandBytes + (OrderCoder::ranks(bound.build->type) ? 2 * row_bytes : 0);
  };
  return num_rows * 2 * sizeof(SortEntry) + operand_bytes(spec.bounds.front()) +
         (spec.bounds.size() > spec.num_sorted ? operand_bytes(spec.bounds.back()) : 0);
}

JoinOrder::JoinOrder(const JoinOrderSpec& spec, const JoinRows& rows, Rows starts, std::span<uint32_t> members,
                     JoinSteps& steps, MemoryPool& pool)
    : spec_(spec),
      starts_(starts),
      members_(members),
      code_reader_(std::make_shared<const RowLayout>(std::vector<Type>{TypeId::kUBigInt}), {{.has_values = true}}, {}),
      code_keys_(code_reader_, std::array{SortColumn()}),
      sorted_{{}, PoolArray<uint64_t>(pool), PoolArray<uint8_t>(pool)},
      second_{{}, PoolArray<uint64_t>(pool), PoolArray<uint8_t>(pool)},
      codes_(pool, members.size()),
      first_value_(pool),
      second_codes_(pool) {
  const bool has_second = spec.bounds.size() > spec.num_sorted;
  compute(spec.bounds.front().build, sorted_, rows, steps, pool);
  if (has_second) compute(spec.bounds.back().build, second_, rows, steps, pool);
  steps.then([&steps, has_second, this](MemoryPool&) {
    if (has_failed_) return;
    sort_groups(steps);
    if (has_second) steps.then([this, &steps](MemoryPool& pool) { order_second(steps, pool); });
  });
  steps.then([this](MemoryPool&) {
    for (Operand* operand : {&sorted_, &second_}) {
      operand->codes.release();
      operand->is_null.release();
    }
  });
}

void JoinOrder::compute(const ExprPtr& expr, Operand& operand, const JoinRows& rows, JoinSteps& steps,
                        MemoryPool& pool) {
  operand.codes.resize(rows.size());
  operand.is_null.resize(rows.size());
  operand.coder.emplace(expr->type, operand.codes, pool);
  steps.for_each_job(ceil_div(rows.size(), JoinSteps::kJobRows), [&, this](size_t job, const OperatorContext& context) {
    Evaluator evaluator({expr}, rows.columns(), context.options.eval, context.pool);
    const size_t end = std::min(rows.size(), (job + 1) * JoinSteps::kJobRows);
    try {
      for (size_t begin = job * JoinSteps::kJobRows; begin < end && !has_failed_; begin += JoinSteps::kChunkRows) {
        const Batch input = rows.read_for(*expr, begin, std::min(JoinSteps::kChunkRows, end - begin), context.pool);
        const VectorPtr values = flatten(evaluator.evaluate(input).columns.front(), context.pool);
        operand.coder->add(values, begin, context.pool);
        for (size_t row = 0; row < input.size; ++row) operand.is_null[begin + row] = values->is_null(row);
      }
    } catch (const Error& error) {
      if (spec_.nearest_only || !is_row_error(error.code())) throw;
      has_failed_ = true;
    }
  });
  steps.then([&, this](MemoryPool& pool) {
    if (has_failed_) return;
    if (std::memchr(operand.is_null.data(), 1, operand.is_null.size()) == nullptr) operand.is_null.release();
    operand.coder->finish(steps, pool);
  });
}

/// A job sorts the small groups that start in its chunk, and then all workers sort each large one.
void JoinOrder::sort_groups(JoinSteps& steps) {
  if (!sorted_.is_null.empty()) first_value_.resize(members_.size());
  steps.for_each_chunk(members_.size(), [this](size_t begin, size_t count, MemoryPool& pool) {
    PoolArray<SortEntry> entries(pool);
    for (auto start = std::lower_bound(starts_.begin(), starts_.end(), begin); *start < begin + count; ++start) {
      const std::span<uint32_t> group = put_nulls_first(&*start);
      if (group.size() > JoinSteps::kJobRows) {
        const std::lock_guard lock(mutex_);
        large_groups_.push_back(group);
        continue;
      }
      entries.resize(group.size());
      list_entries(group, entries.data());
      const auto by_word = [](const SortEntry& left, const SortEntry& right) { return left.word < right.word; };
      if (!std::is_sorted(entries.begin(), entries.end(), by_word)) sort_entries(code_keys_, entries, pool);
      place_entries(entries.data(), group);
    }
  });
  steps.then([this, &steps](MemoryPool&) {
    for (const std::span<uint32_t> group : std::exchange(large_groups_, {}))
      steps.then([this, &steps, group](MemoryPool& pool) { sort_large_group(group, steps, pool); });
  });
}

/// Of the group between start[0] and start[1]. Returns its other members.
std::span<uint32_t> JoinOrder::put_nulls_first(const uint32_t* start) {
  const std::span<uint32_t> group = members_.subspan(start[0], start[1] - start[0]);
  if (group.empty() || first_value_.empty()) return group;
  const auto values = std::partition(group.begin(), group.end(), [&](uint32_t row) { return sorted_.is_null[row]; });
  first_value_[*start] = static_cast<uint32_t>(start[0] + (values - group.begin()));
  return {values, group.end()};
}

void JoinOrder::sort_large_group(std::span<uint32_t> members, JoinSteps& steps, MemoryPool& pool) {
  const Buffer entries = Buffer::of<SortEntry>(members.size(), pool);
  steps.for_each_chunk(members.size(), [=, this](size_t begin, size_t count, MemoryPool&) {
    list_entries(members.subspan(begin, count), entries.as<SortEntry>() + begin);
  });
  sort_in_steps(code_keys_, {entries.as<SortEntry>(), members.size()}, steps, pool);
  steps.for_each_chunk(members.size(), [=, this](size_t begin, size_t count, MemoryPool&) {
    place_entries(entries.as<SortEntry>() + begin, members.subspan(begin, count));
  });
}

void JoinOrder::list_entries(Rows members, SortEntry* entries) const {
  for (const uint32_t row : members)
    *entries++ = {sorted_.codes[row], reinterpret_cast<const uint8_t*>(&sorted_.codes[row])};
}

void JoinOrder::place_entries(const SortEntry* entries, std::span<uint32_t> members) {
  uint64_t* codes = codes_.data() + (members.data() - members_.data());
  for (size_t i = 0; i < members.size(); ++i) {
    const auto* code = reinterpret_cast<const uint64_t*>(entries[i].row);
    codes[i] = *code;
    members[i] = static_cast<uint32_t>(code - sorted_.codes.data());
  }
}

void JoinOrder::order_second(JoinSteps& steps, MemoryPool& pool) {
  second_codes_.resize(members_.size());
  second_falls_ = !sorted_.is_null.empty() || !second_.is_null.empty();
  steps.for_each_chunk(members_.size(), [this](size_t begin, size_t count, MemoryPool&) {
    for (size_t place = begin; place < begin + count; ++place) second_codes_[place] = second_.codes[members_[place]];
  });
  steps.for_each_chunk(members_.size(), [this](size_t begin, size_t count, MemoryPool&) {
    for (size_t place = std::max<size_t>(begin, 1); place < begin + count && !second_falls_; ++place) {
      if (second_codes_[place] < second_codes_[place - 1] && !std::binary_search(starts_.begin(), starts_.end(), place))
        second_falls_ = true;
    }
  });
  steps.then([this, &steps](MemoryPool& pool) {
    if (second_falls_) plant_tree(steps, pool);
  });
}

void JoinOrder::plant_tree(JoinSteps& steps, MemoryPool& pool) {
  uint64_t* leaves = tree_.emplace_back(std::move(second_codes_)).data();
  steps.for_each_chunk(members_.size(), [this, leaves](size_t begin, size_t count, MemoryPool&) {
    for (size_t place = begin; place < begin + count; ++place) {
      const bool is_null = !second_.is_null.empty() && second_.is_null[members_[place]] != 0;
      leaves[place] = is_null ? 0 : tree_code(spec_.bounds.back(), leaves[place]);
    }
  });
  while (tree_.back().size() > 1) {
    const std::span<const uint64_t> below = tree_.back();
    uint64_t* level = tree_.emplace_back(pool, ceil_div(below.size(), kFan)).data();
    steps.for_each_chunk(below.size(), [below, level](size_t begin, size_t count, MemoryPool&) {
      for (size_t first = begin; first < begin + count; first += kFan)
        level[first / kFan] = *std::max_element(&below[first], &below[first] + std::min(kFan, below.size() - first));
    });
  }
}

void JoinOrder::narrow(const Batch& operands, std::span<Candidates> candidates, uint64_t* thresholds,
                       MemoryPool& pool) const {
  if (!first_value_.empty()) {
    for (Candidates& some : candidates) some.begin = first_value_[some.begin];
  }
  PoolArray<uint64_t> codes(pool, operands.size);
  for (size_t i = 0; i < spec_.bounds.size(); ++i) {
    const JoinBound& bound = spec_.bounds[i];
    const VectorPtr values = flatten(operands.columns[i], pool);
    for (Candidates& some : candidates) some.end = values->is_null(some.probe_row) ? some.begin : some.end;
    const bool is_first = i < spec_.num_sorted;
    (is_first ? sorted_ : second_).coder->encode(values, codes.data(), pool);
    if (is_first || !has_tree()) {
      search(bound, (is_first ? codes_ : second_codes_).data(), codes.data(), candidates);
      continue;
    }
    for (size_t row = 0; row < operands.size; ++row) {
      const uint64_t code = tree_code(bound, codes[row]);
      thresholds[row] = code + (bound.is_strict() && code != UINT64_MAX ? 1 : 0);
    }
  }
  if (!spec_.nearest_only) return;
  const bool wants_last = spec_.bounds.front().is_upper();
  for (Candidates& some : candidates) {
    if (some.begin == some.end) continue;
    some.begin = wants_last ? some.end - 1 : some.begin;
    some.end = some.begin + 1;
  }
}

/// Several binary searches take each step together and without branches, so that their cache misses overlap.
void JoinOrder::search(const JoinBound& bound, const uint64_t* sorted, const uint64_t* codes,
                       std::span<Candidates> candidates) {
  constexpr size_t kLanes = 64;
  const bool skips_equal = bound.is_upper() != bound.is_strict();
  for (size_t base = 0; base < candidates.size(); base += kLanes) {
    const std::span<Candidates> lanes = candidates.subspan(base, std::min(kLanes, candidates.size() - base));
    uint64_t limits[kLanes] = {};  // A search skips the codes below its limit.
    uint32_t firsts[kLanes] = {};
    uint32_t sizes[kLanes] = {};
    for (size_t i = 0; i < lanes.size(); ++i) {
      limits[i] = codes[lanes[i].probe_row] + skips_equal;
      firsts[i] = skips_equal && limits[i] == 0 ? lanes[i].end : lanes[i].begin;
      sizes[i] = lanes[i].end - firsts[i];
    }
    for (uint32_t longest = *std::max_element(sizes, sizes + kLanes); longest > 1; longest -= longest / 2) {
      uint64_t middles[kLanes];
      for (size_t i = 0; i < kLanes; ++i) middles[i] = sorted[firsts[i] + sizes[i] / 2];
      for (size_t i = 0; i < kLanes; ++i) {
        firsts[i] += middles[i] < limits[i] ? sizes[i] / 2 : 0;
        sizes[i] -= sizes[i] / 2;
      }
    }
    for (size_t i = 0; i < lanes.size(); ++i) {
      (bound.is_upper() ? lanes[i].end : lanes[i].begin) =
          firsts[i] + ((sizes[i] > 0) & (sorted[firsts[i]] < limits[i]));
    }
  }
}

size_t JoinOrder::next_passing(size_t begin, size_t end, uint64_t threshold) const {
  size_t level = 0;
  size_t node = begin;
  while (node << (level * kFanBits) < end) {
    if (tree_[level][node] >= threshold) {
      if (level == 0) return node;
      node *= kFan;
      --level;
    } else {
      for (++node; node % kFan == 0; node /= kFan) ++level;
    }
  }
  return end;
}

}  // namespace quern
