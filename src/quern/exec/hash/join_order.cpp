#include "quern/exec/hash/join_order.h"

#include "quern/expr/evaluator.h"
#include "quern/vector/vector_builder.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

constexpr size_t kFanBits = 3;
constexpr size_t kFan = size_t{1} << kFanBits;

/// The tree keeps maxima, so an upper bound is answered on inverted codes.
uint64_t tree_code(const JoinBound& bound, uint64_t code) { return bound.is_upper() ? ~code : code; }

}  // namespace

bool is_row_error(const Error& error) {
  return error.code() == ErrorCode::kConversion || error.code() == ErrorCode::kOutOfRange ||
         error.code() == ErrorCode::kInvalidInput;
}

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

JoinOrder::JoinOrder(const JoinOrderSpec& spec, const JoinRows& rows, Rows starts, std::span<uint32_t> members,
                     const EvalOptions& options, JoinSteps& steps, MemoryPool& pool)
    : spec_(spec),
      starts_(starts),
      members_(members),
      sorted_{{}, PoolArray<uint64_t>(pool), PoolArray<uint8_t>(pool)},
      second_{{}, PoolArray<uint64_t>(pool), PoolArray<uint8_t>(pool)},
      codes_(pool, members.size()),
      first_value_(pool) {
  const bool has_second = spec.bounds.size() > spec.num_sorted;
  steps.for_each_job(has_second ? 2 : 1, [&, this](size_t job, MemoryPool& pool) {
    compute((job == 0 ? spec.bounds.front() : spec.bounds.back()).build, job == 0 ? sorted_ : second_, rows, options,
            pool);
  });
  steps.then([&steps, has_second, this](MemoryPool&) {
    if (has_failed_) return;
    if (!sorted_.is_null.empty()) first_value_.resize(members_.size());
    steps.for_each_chunk(members_.size(), [this](size_t begin, size_t count, MemoryPool& pool) {
      sort_groups(begin, begin + count, pool);
    });
    if (has_second) steps.then([this](MemoryPool& pool) { plant_tree(pool); });
  });
  steps.then([this](MemoryPool&) {
    for (Operand* operand : {&sorted_, &second_}) {
      operand->codes.release();
      operand->is_null.release();
    }
  });
}

void JoinOrder::compute(const ExprPtr& expr, Operand& operand, const JoinRows& rows, const EvalOptions& options,
                        MemoryPool& pool) {
  Evaluator evaluator({expr}, rows.columns(), options, pool);
  VectorBuilder builder(expr->type, pool, rows.size());
  try {
    for (size_t begin = 0; begin < rows.size(); begin += JoinSteps::kChunkRows) {
      const size_t count = std::min(JoinSteps::kChunkRows, rows.size() - begin);
      builder.append(evaluator.evaluate(rows.read_for(*expr, begin, count, pool)).columns.front());
    }
  } catch (const Error& error) {
    if (spec_.nearest_only || !is_row_error(error)) throw;
    has_failed_ = true;
    return;
  }
  const VectorPtr values = builder.finish();
  operand.codes.resize(rows.size());
  operand.coder.emplace(values, operand.codes.data(), pool);
  if (!values->may_have_nulls()) return;
  operand.is_null.resize(rows.size());
  for (size_t row = 0; row < rows.size(); ++row) operand.is_null[row] = values->is_null(row);
}

/// Sorts the groups that start at a place in [begin, end).
void JoinOrder::sort_groups(size_t begin, size_t end, MemoryPool& pool) {
  PoolArray<CodedRow> coded(pool);
  for (auto start = std::lower_bound(starts_.begin(), starts_.end(), begin); *start < end; ++start) {
    std::span<uint32_t> group = members_.subspan(start[0], start[1] - start[0]);
    if (group.empty()) continue;
    if (!first_value_.empty()) {
      const auto values =
          std::partition(group.begin(), group.end(), [&](uint32_t row) { return sorted_.is_null[row]; });
      group = {values, group.end()};
      first_value_[*start] = static_cast<uint32_t>(start[1] - group.size());
    }
    coded.clear();
    coded.resize(group.size());
    for (size_t i = 0; i < group.size(); ++i) coded[i] = {sorted_.codes[group[i]], group[i]};
    sort_by_code(coded, pool);
    uint64_t* codes = codes_.data() + start[1] - group.size();
    for (size_t i = 0; i < group.size(); ++i) {
      codes[i] = coded[i].code;
      group[i] = coded[i].row;
    }
  }
}

void JoinOrder::plant_tree(MemoryPool& pool) {
  PoolArray<uint64_t>& leaves = tree_.emplace_back(pool, members_.size());
  for (size_t place = 0; place < members_.size(); ++place) {
    const uint32_t row = members_[place];
    const bool is_null = !second_.is_null.empty() && second_.is_null[row] != 0;
    leaves[place] = is_null ? 0 : tree_code(spec_.bounds.back(), second_.codes[row]);
  }
  while (tree_.back().size() > 1) {
    const PoolArray<uint64_t>& below = tree_.back();
    PoolArray<uint64_t> level(pool);
    level.assign(ceil_div(below.size(), kFan), 0);
    for (size_t i = 0; i < below.size(); ++i) level[i / kFan] = std::max(level[i / kFan], below[i]);
    tree_.push_back(std::move(level));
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
    if (i < spec_.num_sorted) {
      sorted_.coder->encode(*values, codes.data());
      search(bound, codes.data(), candidates);
      continue;
    }
    second_.coder->encode(*values, codes.data());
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
void JoinOrder::search(const JoinBound& bound, const uint64_t* codes, std::span<Candidates> candidates) const {
  constexpr size_t kLanes = 64;
  const bool skips_equal = bound.is_upper() != bound.is_strict();
  const uint64_t* sorted = codes_.data();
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
