#include "quern/exec/operators/join.h"

#include "quern/exec/join/alternatives.h"
#include "quern/exec/join/in_order.h"
#include "quern/exec/join/kept_build.h"
#include "quern/exec/join/sideways.h"
#include "quern/exec/operators/filter.h"
#include "quern/exec/operators/shared_subplan.h"
#include "quern/expr/column_reads.h"
#include "quern/expr/comparison_roles.h"
#include "quern/plan/column_subset.h"

namespace quern {
namespace {

/// Whether equal values of the type cannot be told apart, as 0.0 and -0.0 can.
bool equal_means_same(const Type& type) { return type.is_stored_as_integer() || type.storage() == Storage::kString; }

MatchGoal goal_of(JoinType type) {
  if (only_tests_existence(type)) return MatchGoal::kProbeRows;
  return type == JoinType::kRightSemi || type == JoinType::kRightAnti ? MatchGoal::kBuildRows : MatchGoal::kAllPairs;
}

std::vector<ExprPtr> all_conjuncts(const std::vector<ExprPtr>& conditions) {
  std::vector<ExprPtr> all;
  for (const ExprPtr& condition : conditions) {
    for (ExprPtr& term : conjuncts(condition)) all.push_back(std::move(term));
  }
  return all;
}

/// The most rows that any step of the plan is expected to give. A sideways filter may save work on that many.
std::optional<double> most_rows_in(const PlanNode& plan) {
  std::optional<double> most = plan.estimated_rows;
  for (const PlanPtr& input : plan.inputs) most = std::max(most, most_rows_in(*input));
  return most;
}

/// Works out what one join stores, builds and gives, and then adds its operators.
class JoinLowering {
 public:
  /// Here, the right side is the input that is `built`, and `type` must be meant that way.
  JoinLowering(const PlanNode& node, JoinType type, const Demand& demand, Lowering& lowering, size_t built = 1)
      : node_(node),
        streamed_(*node.inputs[1 - built]),
        built_(*node.inputs[built]),
        type_(type),
        filters_above_(demand.filters),
        lowering_(lowering),
        left_ids_(ids_among(left(), node.columns_read())),
        right_ids_(ids_among(right(), node.columns_read())),
        output_(ids_among(node.output, demand.columns)) {
    build_.flags_rows = judges_right_rows(type);
  }

  /// Rows match if all conditions hold and, given an inequality, the right row is the nearest that passes it.
  void match_on(const std::vector<ExprPtr>& conditions, const ExprPtr& nearest_by = nullptr) {
    const JoinConditions split = split_join_conditions(all_conjuncts(conditions), left(), right());
    keys_ = split.keys;
    const bool has_payload = store_output();
    build_.may_miss = has_payload && keeps_unmatched_left(type_);
    rules_ = add_tables(split);
    partition_by(split.keys);
    build_.skips_flagged = rules_.front().goal == MatchGoal::kBuildRows && rules_.front().residual;
    for (JoinTableSpec& table : build_.tables) {
      if (has_payload || build_.flags_rows || nearest_by) table.need = JoinNeed::kRows;
    }
    if (!nearest_by) return;
    if (!split.residual.empty())
      fail(ErrorCode::kNotSupported, "An ASOF join takes one inequality, and else only equalities between its sides");
    store_columns_of(*nearest_by);
    rules_.front().notes_matches = true;
    build_.tables.front().order = {{{nearest_by->args[1], mirrored(nearest_by->role()), nearest_by->args[0]}}, 1, true};
  }

  /// Adds the tables that tell whether `membership` is NULL for some pair that passes the conditions.
  void find_unknowns(const std::vector<ExprPtr>& conditions, const ExprPtr& membership) {
    const JoinConditions split = split_join_conditions(all_conjuncts(conditions), left(), right());
    const std::vector<JoinBound> comparisons = null_passing_comparisons(membership);
    // One comparison is NULL just if an operand is, so then no pair need be tested.
    const ExprPtr test = comparisons.size() == 1 ? nullptr : membership;
    // A NULL matters to left rows of any partition. For a plain IN, it is enough to know whether there is one.
    is_partitioned_by_member_ = conditions.empty() && comparisons.size() == 1 && keys_.size() == 1;
    if (!is_partitioned_by_member_) partition_by(split.keys);
    keys_ = split.keys;  // A filter must not cross the test's own equality, where it would hide NULLs.
    unknown_ = {.for_doubtful = add_tables(split, test)};
    if (comparisons.empty()) return;
    unknown_->for_others = add_tables(split, test);
    for (const JoinBound& comparison : comparisons) {
      unknown_->probe_operands.push_back(comparison.probe);
      for (const MatchRule& rule : unknown_->for_others)
        build_.tables[rule.table].index.only_rows_null_in.push_back(store(comparison.build));
    }
  }

  void match_as(const Join& join) {
    std::vector<ExprPtr> conditions = join.conditions;
    if (join.membership) conditions.push_back(join.membership);
    match_on(conditions);
    if (join.membership && join.type != JoinType::kSemi) find_unknowns(join.conditions, join.membership);
  }

  const JoinBuildSpec& build_spec() const { return build_; }

  void close_build(std::shared_ptr<SinkFactory> build, std::vector<SidewaysFilter> filters) {
    Demand demand{{}, std::move(filters)};
    for (const ExprPtr& expr : stored_) collect_columns(*expr, demand.columns);
    Stream stream = lowering_.lower(built_, demand);
    project(stream, node_, stored_);
    lowering_.close(std::move(stream), node_, std::move(build));
  }

  /// In place of finish(), for a build that a like lowering has closed.
  Stream only_probe(std::shared_ptr<const KeptBuild> build, const Column* mark) {
    Stream stream = lower_left({});
    JoinProbeSpec spec = probe_spec(stream.columns, std::make_shared<const JoinBuildSpec>(std::move(build_)));
    Schema columns = columns_given(spec, mark);
    stream.add(node_, probe_kept(std::move(build), std::move(spec)), std::move(columns));
    return stream;
  }

  Stream finish(const Column* mark = nullptr) {
    RoutedFilters filters = route_filters(filters_above_, node_, type_, keys_, build_.picks_nearest());
    if (lowering_.options().sideways_filters && !keeps_unmatched_left(type_)) add_own_filters(filters.left);
    const auto build_spec = std::make_shared<const JoinBuildSpec>(std::move(build_));
    auto build = std::make_shared<JoinBuild>(build_spec, lowering_.options().threads, 0, 0, std::move(own_filters_));
    close_build(build, std::move(filters.right));

    Stream stream = lower_left(std::move(filters.left));
    add_sideways_filters(stream, node_, filters.enforced, false);
    auto spec = std::make_shared<const JoinProbeSpec>(probe_spec(stream.columns, build_spec));
    Schema columns = columns_given(*spec, mark);
    auto first = std::make_shared<JoinPass>(std::move(spec), std::move(build));
    if (keeps_order()) {
      add_join_in_order(stream, node_, std::move(columns), std::move(first), lowering_.options());
    } else {
      add_join_rounds(stream, node_, std::move(columns), std::move(first));
    }
    return stream;
  }

 private:
  const Schema& left() const { return streamed_.output; }
  const Schema& right() const { return built_.output; }
  bool keeps_order() const { return node_.as<Join>() != nullptr && node_.as<Join>()->keeps_order; }

  /// The position in the build's rows of an expression over the right side.
  size_t store(const ExprPtr& expr) {
    const auto is_same = [&](const ExprPtr& other) { return other->hash == expr->hash && same_expr(*other, *expr); };
    const size_t position = std::find_if(stored_.begin(), stored_.end(), is_same) - stored_.begin();
    if (position < stored_.size()) return position;
    stored_.push_back(expr);
    build_.columns.push_back(expr->is_column() ? expr->column : Column{0, expr->type, {}});
    return position;
  }

  void store_columns_of(const Expr& expr) {
    for (const Column& column : columns_among(right(), columns_of(expr))) store(make_column(column));
  }

  /// Stores the right columns that are given, but for those that a left key stands in for. Returns whether it did any.
  bool store_output() {
    for (const JoinKey& key : keys_) {
      const bool is_alias = key.left->is_column() && key.right->is_column() && equal_means_same(key.left->type);
      if ((type_ == JoinType::kInner || type_ == JoinType::kRight) && is_alias &&
          output_.erase(key.right->column.id) > 0)
        aliases_.push_back(key);
    }
    const Schema payload = columns_among(right(), output_);
    for (const Column& column : payload) store(make_column(column));
    return !payload.empty();
  }

  /// The condition as a comparison of the right side with the left, if it is one.
  std::optional<JoinBound> as_comparison(const Expr& condition) const {
    const Role role = condition.role();
    if (condition.is_volatile || (role != Role::kEqual && role != Role::kNotEqual && !is_inequality(role)))
      return std::nullopt;
    const ExprPtr& first = condition.args[0];
    const ExprPtr& second = condition.args[1];
    if (reads_only(*first, right_ids_) && reads_only(*second, left_ids_)) return JoinBound{first, role, second};
    if (reads_only(*second, right_ids_) && reads_only(*first, left_ids_))
      return JoinBound{second, mirrored(role), first};
    return std::nullopt;
  }

  /// The terms of a test that can be NULL only through a NULL operand; none for any other test.
  std::vector<JoinBound> null_passing_comparisons(const ExprPtr& test) const {
    std::vector<JoinBound> comparisons;
    for (const ExprPtr& term : conjuncts(test)) {
      const std::optional<JoinBound> comparison = as_comparison(*term);
      if (!comparison) return {};
      comparisons.push_back(*comparison);
    }
    return comparisons;
  }

  std::vector<JoinBound> bounds_among(const std::vector<ExprPtr>& conditions) const {
    std::vector<JoinBound> bounds;
    for (const ExprPtr& condition : conditions) {
      const std::optional<JoinBound> bound =
          is_inequality(condition->role()) ? as_comparison(*condition) : std::nullopt;
      if (bound && bound->build->reads_columns && bound->probe->reads_columns) bounds.push_back(*bound);
    }
    return bounds;
  }

  void partition_by(const std::vector<JoinKey>& keys) {
    partition_keys_.clear();
    build_.partition_keys.clear();
    for (const JoinKey& key : keys) {
      partition_keys_.push_back(key.left);
      build_.partition_keys.push_back(store(key.right));
    }
  }

  MatchRules add_tables(const JoinConditions& conditions, const ExprPtr& unknown = nullptr) {
    // Its pairs would come one table after another.
    if (keeps_order() && type_ == JoinType::kInner) return {add_table(conditions, unknown)};
    MatchRules rules;
    const bool are_exclusive = goal_of(type_) == MatchGoal::kAllPairs;
    for (const JoinConditions& alternative : split_alternatives(conditions, left(), right(), are_exclusive))
      rules.push_back(add_table(alternative, unknown));
    return rules;
  }

  MatchRule add_table(const JoinConditions& conditions, const ExprPtr& unknown) {
    const MatchGoal goal = goal_of(type_);
    MatchRule rule{
        build_.tables.size(), goal, goal == MatchGoal::kProbeRows || keeps_unmatched_left(type_), {}, nullptr, unknown};
    JoinTableSpec table{.need = goal == MatchGoal::kProbeRows ? JoinNeed::kPresence : JoinNeed::kCount,
                        .order = JoinOrderSpec::choose(bounds_among(conditions.residual))};
    for (const JoinKey& key : conditions.keys) {
      rule.probe_keys.push_back(key.left);
      table.index.keys.push_back({store(key.right), key.nulls_match});
    }
    if (!conditions.residual.empty()) rule.residual = make_and(conditions.residual);
    for (const ExprPtr& test : {rule.residual, rule.unknown}) {
      if (!test) continue;
      store_columns_of(*test);
      table.need = JoinNeed::kRows;
    }
    build_.tables.push_back(std::move(table));
    return rule;
  }

  void add_own_filters(std::vector<SidewaysFilter>& filters) {
    const std::optional<double> num_probe_rows = most_rows_in(streamed_);
    const auto add = [&](const Column& column, JoinIndexSpec::Key key, std::optional<JoinBound> bound) {
      const auto target = std::make_shared<DynamicFilter>();
      filters.push_back({column.id, target});
      own_filters_.push_back({target, column.type, key, std::move(bound), num_probe_rows});
    };
    const JoinTableSpec& table = build_.tables.front();
    for (size_t i = 0; i < keys_.size(); ++i) {
      if (const Column* column = filterable_column(*keys_[i].left)) add(*column, table.index.keys[i], std::nullopt);
    }
    if (rules_.size() > 1) return;  // A bound may hold for only one of them.
    for (const JoinBound& bound : table.order.bounds) {
      if (bound.probe->is_column() && !bound.probe->type.is_nested()) add(bound.probe->column, {}, bound);
    }
  }

  Stream lower_left(std::vector<SidewaysFilter> filters) {
    ColumnSet read = node_.columns_read();
    read.insert(output_.begin(), output_.end());
    return lowering_.lower(streamed_, {ids_among(left(), read), std::move(filters)});
  }

  JoinProbeSpec probe_spec(const Schema& input, const std::shared_ptr<const JoinBuildSpec>& build) {
    PairColumns output(output_, input, build->columns);
    for (const JoinKey& key : aliases_) output.add_alias(key.right->column, position_of(input, key.left->column.id));
    return JoinProbeSpec{type_,
                         input,
                         std::move(rules_),
                         std::move(unknown_),
                         std::move(output),
                         build,
                         std::move(partition_keys_),
                         is_partitioned_by_member_,
                         keeps_order()};
  }

  static Schema columns_given(const JoinProbeSpec& spec, const Column* mark) {
    Schema columns = spec.output.schema();
    if (mark != nullptr) columns.push_back(*mark);
    return columns;
  }

  const PlanNode& node_;
  const PlanNode& streamed_;
  const PlanNode& built_;
  JoinType type_;
  std::vector<SidewaysFilter> filters_above_;
  Lowering& lowering_;
  ColumnSet left_ids_;  // Of the columns that its conditions read.
  ColumnSet right_ids_;
  ColumnSet output_;  // The demanded columns, without the aliases.
  std::vector<JoinKey> keys_;
  std::vector<JoinKey> aliases_;
  std::vector<ExprPtr> stored_;
  JoinBuildSpec build_;
  std::vector<JoinFilterSpec> own_filters_;
  std::vector<ExprPtr> partition_keys_;
  bool is_partitioned_by_member_ = false;
  MatchRules rules_;
  std::optional<UnknownRules> unknown_;
};

/// The type of the join when that side is built, unless its rows would have to be flagged.
std::optional<JoinType> type_with_kept(const Join& join, size_t side) {
  if (join.keeps_order || join.is_dependent) return std::nullopt;
  if (side == 1) return judges_right_rows(join.type) ? std::nullopt : std::optional(join.type);
  if (join.membership) return std::nullopt;
  if (join.type == JoinType::kInner) return JoinType::kInner;
  if (join.type == JoinType::kRight) return JoinType::kLeft;
  if (join.type == JoinType::kRightSemi) return JoinType::kSemi;
  if (join.type == JoinType::kRightAnti) return JoinType::kAnti;
  return std::nullopt;
}

/// It gives all columns and takes no filter, so that the build suits every probe.
std::unique_ptr<JoinLowering> lowering_with_kept(const Join& join, size_t side, Lowering& lowering) {
  auto lowered = std::make_unique<JoinLowering>(join, type_with_kept(join, side).value(), Demand{ids_of(join.output)},
                                                lowering, side);
  lowered->match_as(join);
  return lowered;
}

}  // namespace

std::shared_ptr<KeptBuild> make_kept_build(const Join& join, size_t side, Lowering& lowering) {
  if (!type_with_kept(join, side)) return nullptr;
  auto spec = std::make_shared<const JoinBuildSpec>(lowering_with_kept(join, side, lowering)->build_spec());
  // Without keys each row meets the whole side, which all workers can share only if it streams.
  const auto lacks_keys = [](const JoinTableSpec& table) { return table.index.keys.empty(); };
  if (side == 0 && std::ranges::any_of(spec->tables, lacks_keys)) return nullptr;
  return std::make_shared<KeptBuild>(side, std::move(spec), lowering.options().threads);
}

void close_kept_build(const Join& join, std::shared_ptr<KeptBuild> build, Lowering& lowering) {
  const std::unique_ptr<JoinLowering> lowered = lowering_with_kept(join, build->side(), lowering);
  lowered->close_build(std::move(build), {});
}

Stream lower_join(const Join& join, const Demand& demand, Lowering& lowering) {
  if (join.is_dependent) fail(ErrorCode::kNotSupported, "A dependent join must be unnested before it can run");
  const Column* mark = join.type == JoinType::kMark ? &join.mark : nullptr;
  if (const auto kept = lowering.subplans()->builds.find(&join); kept != lowering.subplans()->builds.end())
    return lowering_with_kept(join, kept->second->side(), lowering)->only_probe(kept->second, mark);
  const JoinType type = join.keeps_order && join.type == JoinType::kLeft ? JoinType::kSingle : join.type;
  const auto lowered = std::make_unique<JoinLowering>(join, type, demand, lowering);  // Keeps deep plans off the stack.
  lowered->match_as(join);
  return lowered->finish(mark);
}

Stream lower_as_of_join(const AsOfJoin& join, const Demand& demand, Lowering& lowering) {
  JoinLowering lowered(join, join.type(), demand, lowering);
  lowered.match_on(join.conditions, join.inequality);
  return lowered.finish();
}

}  // namespace quern
