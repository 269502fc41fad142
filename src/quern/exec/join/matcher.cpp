#include "quern/exec/join/matcher.h"

#include "quern/expr/comparison_roles.h"
#include "quern/expr/row_errors.h"
#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

/// Pairs are written so many at a time, into a Buffer's padding if need be, to save a loop's branches.
constexpr size_t kShortRun = Buffer::kPadding / sizeof(uint32_t);

ColumnSet columns_tested(const MatchRule& rule) {
  ColumnSet columns;
  if (rule.residual) collect_columns(*rule.residual, columns);
  if (rule.unknown) collect_columns(*rule.unknown, columns);
  return columns;
}

/// The terms of `residual` other than `bounds`, or null.
ExprPtr terms_besides(const ExprPtr& residual, std::span<const JoinBound> bounds) {
  std::vector<ExprPtr> terms = conjuncts(residual);
  for (const JoinBound& bound : bounds) {
    std::erase_if(terms, [&](const ExprPtr& term) {
      return (term->role() == bound.comparison && term->args == std::vector{bound.build, bound.probe}) ||
             (term->role() == mirrored(bound.comparison) && term->args == std::vector{bound.probe, bound.build});
    });
  }
  return terms.empty() ? nullptr : make_and(std::move(terms));
}

JoinPairs allocate_pairs(size_t capacity, MemoryPool& pool) {
  return {Buffer::of<uint32_t>(capacity, pool), Buffer::of<uint32_t>(capacity, pool), 0};
}

}  // namespace

JoinMatcher::JoinMatcher(const MatchRule& rule, const JoinBuild& build, const Schema& probe,
                         const OperatorContext& context)
    : rule_(rule),
      build_(build),
      table_(build.table(rule.table)),
      pool_(context.pool),
      batch_size_(context.options.batch_size),
      keys_(rule.probe_keys, probe, context.options.eval, pool_),
      tested_(columns_tested(rule), probe, build.spec().columns),
      found_for_entry_(pool_),
      candidates_(pool_),
      thresholds_(pool_),
      has_match_(pool_),
      matched_(pool_) {
  const EvalOptions& options = context.options.eval;
  if (rule.residual) residual_.emplace(rule.residual, tested_.schema(), options, pool_);
  if (rule.unknown) unknown_.emplace(std::vector{rule.unknown}, tested_.schema(), options, pool_);
  if (table_.order() == nullptr || !table_.order()->is_usable()) return;
  std::vector<ExprPtr> operands;
  for (const JoinBound& bound : order_spec().bounds) operands.push_back(bound.probe);
  bounds_.emplace(operands, probe, options, pool_);
  const size_t num_searched = table_.order()->has_tree() ? order_spec().num_sorted : operands.size();
  if (const ExprPtr rest = terms_besides(rule.residual, std::span(order_spec().bounds).first(num_searched)))
    residual_if_narrowed_.emplace(rest, tested_.schema(), options, pool_);
}

void JoinMatcher::start(const Batch& probe, const uint64_t* wanted) {
  probe_ = &probe;
  matched_.resize(bits::num_words(probe.size));
  if (table_.is_only_bitmap() && !table_.is_empty()) return start_from_bitmap(keys_.evaluate(probe), wanted);
  has_match_.assign(probe.size, 0);
  if (table_.is_empty()) return;

  JoinPairs pairs = allocate_pairs(probe.size, pool_);
  uint32_t* rows = pairs.probe.as<uint32_t>();
  uint32_t* found = pairs.build.as<uint32_t>();
  look_up(keys_.evaluate(probe), found);
  if (wanted != nullptr) bits::for_each<false>(wanted, probe.size, [found](size_t row) { found[row] = kNoRow; });
  pairs.size = probe.size;
  uint32_t highest = 0;
  for (size_t row = 0; row < pairs.size; ++row) {
    rows[row] = static_cast<uint32_t>(row);
    highest = std::max(highest, found[row]);
  }
  if (highest == kNoRow) keep_pairs(pairs, [found](size_t i) { return found[i] != kNoRow; });
  if (table_.has_groups()) return start_groups(pairs);
  first_pairs_ = std::move(pairs);
}

void JoinMatcher::start_from_bitmap(const Batch& keys, const uint64_t* wanted) {
  has_match_.clear();
  table_.index().contains(keys, matched_.data(), pool_);
  for (size_t i = 0; wanted != nullptr && i < matched_.size(); ++i) matched_[i] &= wanted[i];
  if (rule_.goal != MatchGoal::kAllPairs) return;
  first_pairs_ = {Buffer::of<uint32_t>(keys.size, pool_), {}, 0};
  first_pairs_.size = bits::to_positions(matched_.data(), keys.size, first_pairs_.probe.as<uint32_t>());
}

void JoinMatcher::look_up(const Batch& keys, uint32_t* found) {
  if (keys.columns.size() == 1 && table_.index().reads_rows() && look_up_by_entry(*load(keys.columns[0]), found))
    return;
  table_.find(keys, found, pool_);
}

/// Looks each entry of a dictionary up once, as soon as it has served as many rows as it has entries.
bool JoinMatcher::look_up_by_entry(const Vector& key, uint32_t* found) {
  if (!key.is_dictionary()) return false;
  if (key.base() != dictionary_) {
    dictionary_ = key.base();
    dictionary_rows_ = 0;
    found_for_entry_.clear();
  }
  dictionary_rows_ += key.size();
  if (dictionary_rows_ < dictionary_->size()) return false;
  if (found_for_entry_.empty()) {
    found_for_entry_.resize(dictionary_->size());
    table_.find({dictionary_->size(), {dictionary_}}, found_for_entry_.data(), pool_);
  }
  const uint32_t* for_entry = found_for_entry_.data();
  std::transform(key.indices(), key.indices() + key.size(), found,
                 [for_entry](uint32_t entry) { return for_entry[entry]; });
  return true;
}

void JoinMatcher::start_groups(const JoinPairs& groups) {
  const uint32_t* starts = table_.starts();
  candidates_.resize(groups.size);
  Candidates* out = candidates_.data();
  const Rows found(groups.build.as<uint32_t>(), groups.size);
  const uint32_t* rows = groups.probe.as<uint32_t>();
  for (size_t i = 0; i < found.size(); ++i) out[i] = {rows[i], starts[found[i]], starts[found[i] + 1]};
  for (const Candidates group : candidates_) {
    *out = group;
    out += group.begin != group.end;
  }
  candidates_.resize(out - candidates_.data());
  cursor_ = 0;
  num_unfinished_ = 0;
  quota_ = rule_.goal == MatchGoal::kProbeRows ? 1 : batch_size_;
  if (bounds_ && !candidates_.empty()) narrow_candidates();
  const uint32_t* members = table_.members();
  for (const Candidates& some : candidates_) {
    __builtin_prefetch(members + some.begin);
    __builtin_prefetch(members + some.begin + kShortRun - 1);
  }
  if (rule_.goal != MatchGoal::kBuildRows || residual_) return;

  // A group is flagged whole, so its first row tells whether that has been seen to.
  for (const Candidates& group : candidates_) {
    if (!build_.is_flagged(members[group.begin])) build_.set_flags({members + group.begin, members + group.end});
  }
  candidates_.clear();
}

void JoinMatcher::narrow_candidates() {
  thresholds_.clear();
  is_narrowed_ = false;
  Batch operands;
  try {
    operands = bounds_->evaluate(*probe_);
  } catch (const Error& error) {
    if (order_spec().nearest_only || !is_row_error(error.code())) throw;
    return;  // The row may never be paired. If it is, the residual raises the error.
  }
  if (table_.order()->has_tree()) thresholds_.resize(probe_->size);
  table_.order()->narrow(operands, candidates_, thresholds_.data(), pool_);
  is_narrowed_ = true;
}

JoinPairs JoinMatcher::next(const PairSieve& sieve) {
  JoinPairs pairs = table_.has_groups() ? expand() : std::exchange(first_pairs_, {});
  if (has_match_.empty()) return pairs;
  test(pairs);
  if (sieve && pairs.size > 0) sieve(pairs);
  if (rule_.notes_matches) {
    uint8_t* has_match = has_match_.data();
    for (const uint32_t row : Rows(pairs.probe.as<uint32_t>(), pairs.size)) has_match[row] = 1;
  }
  if (build_.spec().flags_rows) build_.set_flags({pairs.build.as<uint32_t>(), pairs.size});
  return pairs;
}

/// Sweeps over the candidates. If a probe row needs only one match, each sweep gives the rows that still have none a
/// larger quota; otherwise there is one sweep.
JoinPairs JoinMatcher::expand() {
  const bool needs_one = rule_.goal == MatchGoal::kProbeRows;
  const size_t capacity = order_spec().nearest_only ? probe_->size : batch_size_;
  JoinPairs pairs = allocate_pairs(capacity, pool_);
  while (true) {
    if (!needs_one && thresholds_.empty()) add_short_runs(pairs, capacity);
    if (pairs.size == capacity || cursor_ == candidates_.size()) break;
    Candidates some = candidates_[cursor_];
    if (needs_one && has_match_[some.probe_row] != 0) {
      ++cursor_;
      continue;
    }
    const size_t limit = std::min({size_t{some.end - some.begin}, quota_, capacity - pairs.size});
    const size_t count = list_members(some, limit, pairs.build.as<uint32_t>() + pairs.size);
    std::fill_n(pairs.probe.as<uint32_t>() + pairs.size, count, some.probe_row);
    pairs.size += count;
    if (some.begin < some.end) candidates_[needs_one ? num_unfinished_++ : cursor_] = some;
    if (needs_one || some.begin == some.end) ++cursor_;
  }
  if (cursor_ == candidates_.size()) {
    candidates_.resize(std::exchange(num_unfinished_, 0));
    cursor_ = 0;
    quota_ = std::min(quota_ * 4, batch_size_);
  }
  return pairs;
}

/// Lists whole candidates, up to the first that is long or does not fit.
void JoinMatcher::add_short_runs(JoinPairs& pairs, size_t capacity) {
  uint32_t* rows = pairs.probe.as<uint32_t>();
  uint32_t* numbers = pairs.build.as<uint32_t>();
  const uint32_t* members = table_.members();
  const size_t longest = build_.spec().skips_flagged ? kShortRun : 16 * kShortRun;
  size_t size = pairs.size;
  const Candidates* next = candidates_.begin() + cursor_;
  for (const Candidates* end = candidates_.end(); next != end; ++next) {
    const Candidates some = *next;
    const size_t count = some.end - some.begin;
    if (count > longest || size + count > capacity) break;
#pragma GCC unroll 1
    for (size_t done = 0; done < count; done += kShortRun) {
      std::memcpy(numbers + size + done, members + some.begin + done, kShortRun * sizeof(uint32_t));
      std::fill_n(rows + size + done, kShortRun, some.probe_row);
    }
    size += count;
  }
  cursor_ = next - candidates_.begin();
  pairs.size = size;
}

/// Takes up to `limit` rows off the front of the candidates, and returns their number.
size_t JoinMatcher::list_members(Candidates& candidates, size_t limit, uint32_t* numbers) const {
  const uint32_t* members = table_.members();
  const bool skips_flagged = build_.spec().skips_flagged;
  if (thresholds_.empty() && !skips_flagged) {
    std::copy_n(members + candidates.begin, limit, numbers);
    candidates.begin += limit;
    return limit;
  }
  size_t count = 0;
  size_t place = candidates.begin;
  while (count < limit) {
    if (skips_flagged) place = build_.next_unflagged(rule_.table, place, candidates.end);
    if (!thresholds_.empty())
      place = table_.order()->next_passing(place, candidates.end, thresholds_[candidates.probe_row]);
    if (place == candidates.end) break;
    numbers[count++] = members[place++];
  }
  candidates.begin = static_cast<uint32_t>(place);
  return count;
}

void JoinMatcher::test(JoinPairs& pairs) {
  if (rule_.goal == MatchGoal::kBuildRows && table_.has_groups()) {
    keep_pairs(pairs, [&](size_t i) { return !build_.is_flagged(pairs.build.as<uint32_t>()[i]); });
  }
  std::optional<Predicate>& residual = is_narrowed_ ? residual_if_narrowed_ : residual_;
  if (residual && pairs.size > 0) {
    PoolArray<uint32_t> passed(pool_, pairs.size);
    passed.resize(residual->select(pair_batch(pairs), passed.data()));
    for (const Buffer* side : {&pairs.probe, &pairs.build}) {
      uint32_t* rows = side->as<uint32_t>();
      for (size_t i = 0, size = passed.size(); i < size && size < pairs.size; ++i) rows[i] = rows[passed[i]];
    }
    pairs.size = passed.size();
  }
  if (unknown_ && pairs.size > 0) {
    const VectorPtr answers = flatten(unknown_->evaluate(pair_batch(pairs)).columns.front(), pool_);
    keep_pairs(pairs, [&](size_t i) { return answers->is_null(i); });
  }
}

Batch JoinMatcher::pair_batch(const JoinPairs& pairs) {
  Batch batch = tested_.of_probe(*probe_, pairs.probe, pairs.size, !is_done(), pool_);
  tested_.add_build(batch, build_, pairs.build, false, pool_);
  return batch;
}

uint64_t* JoinMatcher::matched() {
  if (!has_match_.empty()) bits::from_bytes(has_match_.data(), has_match_.size(), matched_.data());
  return matched_.data();
}

JoinSearch::JoinSearch(const MatchRules& rules, const JoinBuild& build, const Schema& probe,
                       const OperatorContext& context) {
  for (const MatchRule& rule : rules) matchers_.push_back(std::make_unique<JoinMatcher>(rule, build, probe, context));
}

bool JoinSearch::is_futile() const {
  return std::all_of(matchers_.begin(), matchers_.end(),
                     [](const auto& matcher) { return matcher->table().is_empty(); });
}

void JoinSearch::start(const Batch& probe, const uint64_t* wanted) {
  probe_ = &probe;
  wanted_ = wanted;
  current_ = 0;
  matchers_.front()->start(probe, wanted);
  skip_finished();
}

void JoinSearch::skip_finished() {
  while (current_ + 1 < matchers_.size() && is_done()) matchers_[++current_]->start(*probe_, wanted_);
}

JoinPairs JoinSearch::next(const PairSieve& sieve) {
  JoinPairs pairs = matchers_[current_]->next(sieve);
  skip_finished();
  return pairs;
}

uint64_t* JoinSearch::matched() {
  uint64_t* matched = matchers_.front()->matched();
  for (size_t i = 1; i < matchers_.size(); ++i) {
    const uint64_t* more = matchers_[i]->matched();
    for (size_t word = 0; word < bits::num_words(probe_->size); ++word) matched[word] |= more[word];
  }
  return matched;
}

}  // namespace quern
