// How the Cutter brings the sides of a join together.
#include <algorithm>
#include <utility>

#include "quern/base/sequences.h"
#include "quern/optimizer/fragments/cutter.h"
#include "quern/optimizer/properties.h"

namespace quern::optimizer {
namespace {

/// What it costs to put a row in one more task's hash table, if hashing and sending one costs 1.
constexpr double kCopyCost = 0.5;
/// A key filter is used if it is expected to keep at most this share of the values.
constexpr double kSelective = 0.5;

}  // namespace

struct Cutter::JoinFacts {
  JoinFacts(const PlanPtr& plan, double left_rows, bool travels) : plan(plan), left_rows(left_rows), travels(travels) {
    const auto* join = plan->as<Join>();
    type = join != nullptr ? join->type : plan->as<AsOfJoin>()->type();
    Exprs conditions = join != nullptr ? join->conditions : plan->as<AsOfJoin>()->conditions;
    // Elsewhere a NULL on the right matters to the left rows of every partition.
    if (join != nullptr && join->membership && type == JoinType::kSemi) conditions.push_back(join->membership);
    for (JoinKey& key : split_join_conditions(conditions, plan->inputs[0]->output, plan->inputs[1]->output).keys) {
      if (key.left->is_volatile || key.right->is_volatile || !travels) continue;
      left_keys.push_back(key.left);
      right_keys.push_back(key.right);
      nulls_match.push_back(key.nulls_match);
    }
  }

  bool can_broadcast() const { return travels && !judges_right_rows(type); }

  const PlanPtr& plan;
  double left_rows;
  bool travels;
  JoinType type;
  Exprs left_keys;
  Exprs right_keys;
  std::vector<bool> nulls_match;
};

bool Cutter::prefers_broadcast(const JoinFacts& join, FragmentSize right) const {
  if (!join.can_broadcast()) return false;
  const double copies = right.rows * static_cast<double>(options_.num_workers - 1);
  return join.left_keys.empty() || (right.bytes <= static_cast<double>(options_.broadcast_bytes) &&
                                    (right.rows <= static_cast<double>(options_.small_rows) ||
                                     kCopyCost * copies <= join.left_rows + right.rows));
}

void Cutter::add_key_filters(const JoinFacts& join, const PlanPtr& right, FragmentSize size, Need& left) {
  if (keeps_unmatched(join.type, 0) || size.bytes > static_cast<double>(options_.broadcast_bytes)) return;
  for (size_t i = 0; i < join.left_keys.size(); ++i) {
    const ExprPtr& key = join.left_keys[i];
    if (!key->is_column() || key->type.is_nested() || join.nulls_match[i] || !is_safe(*join.right_keys[i])) continue;
    const double num_keys = std::min(size.rows, estimator_.groups(join.plan->inputs[1], {join.right_keys[i]}));
    if (num_keys > kSelective * estimator_.column(join.plan->inputs[0], key->column.id).domain) continue;
    left.filters.push_back(
        {key->column.id, make_project(right, {assign(join.right_keys[i], "key", ids_)}), size.bytes});
  }
}

bool Cutter::may_be_clustered(const PlanPtr& plan, ColumnId column) const {
  if (!may_spread(*plan) || plan->as<UnionAll>() || plan->as<Sort>()) return false;
  if (plan->as<Scan>()) return stages_.suits({{column}, {{plan, column}}});
  if (const auto* read = plan->as<SharedRead>()) {
    return std::ranges::any_of(cut_shared_read(*read).clusterings,
                               [&](const Clustering& clustering) { return clustering.columns.contains(column); });
  }
  const size_t streamed = plan->as<With>() ? 1 : 0;
  for (size_t input = streamed; input < plan->inputs.size(); ++input) {
    const std::optional<ColumnId> below = column_below(*plan, input, column);
    const bool matters = input == streamed || (below && may_spread(*plan->inputs[input]));
    if (matters && !(below && may_be_clustered(plan->inputs[input], *below))) return false;
  }
  return true;
}

std::optional<Piece> Cutter::join_ranges(const JoinFacts& join, size_t key, const Piece& left, const Piece& right) {
  const std::optional<Clustering> sides[] = {stages_.find_clustering(left, {join.left_keys[key]}),
                                             stages_.find_clustering(right, {join.right_keys[key]})};
  Clustering both;
  for (size_t side = 0; side < 2; ++side) {
    const std::optional<Clustering>& own = sides[side];
    if (!own || (own->borders && both.borders && own->borders != both.borders)) return std::nullopt;
    if (own->borders) both.borders = own->borders;
    both.scans.insert(both.scans.end(), own->scans.begin(), own->scans.end());
    if (!pads_with_nulls(join.type, side)) both.columns.insert(own->columns.begin(), own->columns.end());
  }
  if (!stages_.suits(both)) return std::nullopt;
  Piece piece = put_over(join.plan, {left, right});
  stages_.divide_by(piece, std::move(both));
  return piece;
}

Piece Cutter::cut_join(const PlanPtr& plan, const Need& need) {
  const PlanPtr& left_plan = plan->inputs[0];
  const JoinFacts join(plan, rows(left_plan), stages_.can_travel(*plan));
  Need left_need = need_of_input(*plan, 0, need);
  const Need right_need = need_of_input(*plan, 1, need);
  Piece right = cut(plan->inputs[1], right_need);
  if (!right.is_spread() && !may_spread(*left_plan)) return put_over(plan, {keep_whole(left_plan), std::move(right)});

  std::optional<Piece> early_left;
  const auto cut_left = [&] { return early_left ? std::move(*early_left) : cut(left_plan, left_need); };
  for (size_t key = 0; key < join.left_keys.size(); ++key) {
    const Expr& left_key = *join.left_keys[key];
    if (!left_key.is_column() || left_key.type != join.right_keys[key]->type ||
        !stages_.find_clustering(right, {join.right_keys[key]}) || !may_be_clustered(left_plan, left_key.column.id))
      continue;
    early_left = cut(left_plan, left_need);
    if (std::optional<Piece> piece = join_ranges(join, key, *early_left, right)) return std::move(*piece);
    break;
  }

  Schema right_columns = right.plan->output;
  std::erase_if(right_columns, [&](const Column& column) { return !right_need.columns.contains(column.id); });
  const FragmentSize expected = estimated_size(right_columns, rows(plan->inputs[1]));
  const bool expects_broadcast = prefers_broadcast(join, expected);
  const bool is_filtered = std::ranges::any_of(
      right_need.filters, [&](const KeyFilter& filter) { return right_need.columns.contains(filter.column); });
  const PlanPtr scan = expects_broadcast && !is_filtered ? stages_.as_bare_scan(right) : nullptr;
  if (scan || (right.place == Piece::Place::kAnywhere && join.can_broadcast())) {
    if (!scan) add_key_filters(join, right.plan, expected, left_need);
    return put_over(plan, {cut_left(), scan ? Piece{scan} : std::move(right)});
  }

  const bool hashes = !expects_broadcast && !find_partitioning(right.partitioning, join.right_keys);
  const Sent sent = stages_.send(std::move(right), right_need, expected.rows, hashes ? join.right_keys : Exprs());
  right = stages_.read_all(sent);
  add_key_filters(join, right.plan, sent.size, left_need);
  Piece left = cut_left();
  const bool is_copied = left.is_spread() ? prefers_broadcast(join, sent.size)
                                          : sent.size.bytes <= static_cast<double>(options_.broadcast_bytes);
  if (is_copied) return put_over(plan, {std::move(left), std::move(right)});
  if (join.left_keys.empty())
    return put_over(plan, {gather(std::move(left), left_need, join.left_rows), std::move(right)});
  return join_partitions(join, std::move(left), left_need, sent, right_need);
}

Piece Cutter::join_partitions(const JoinFacts& join, Piece left, const Need& left_need, Sent right,
                              const Need& right_need) {
  // The keys that both sides are to be hashed by. Some of them will do, if a side already is.
  const std::optional<std::vector<size_t>> of_left = find_partitioning(left.partitioning, join.left_keys);
  std::optional<std::vector<size_t>> keys = right.is_hashed ? first_positions(join.right_keys.size())
                                                            : find_partitioning(right.partitioning, join.right_keys);
  if (!keys) {
    keys = of_left.value_or(first_positions(join.left_keys.size()));
    right = stages_.send(stages_.read_spread(right), right_need, right.size.rows, pick(join.right_keys, *keys));
  }
  if (of_left != keys)
    left = stages_.read_spread(stages_.send(std::move(left), left_need, join.left_rows, pick(join.left_keys, *keys)));

  Piece piece = put_over(join.plan, {std::move(left), stages_.read_spread(right)});
  piece.clusterings.clear();
  piece.partitioning.assign(join.type == JoinType::kFull ? 0 : keys->size(), {});
  for (size_t i = 0; i < piece.partitioning.size(); ++i) {
    for (size_t side = 0; side < 2; ++side) {
      const Expr& key = *(side == 0 ? join.left_keys : join.right_keys)[(*keys)[i]];
      if (key.is_column() && !pads_with_nulls(join.type, side)) piece.partitioning[i].insert(key.column.id);
    }
  }
  return piece;
}

}  // namespace quern::optimizer
