#include "quern/optimizer/joins/join_search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "quern/optimizer/properties.h"

namespace quern::optimizer {
namespace {

constexpr size_t kMaxExhaustive = 12;
constexpr size_t kMaxExhaustiveWhenSmall = 7;
constexpr double kSmallWork = 1e6;

constexpr double kKeyWidth = 8;
constexpr double kDenseBuild = 4;
constexpr double kHashedBuild = 12;
constexpr double kListedBuild = 8;
constexpr double kBuildPerByte = 0.6;  // Above its time, since it also takes memory.
constexpr double kDenseProbe = 1;
constexpr double kHashedProbe = 3;
constexpr double kCacheMiss = 7;
constexpr double kCachedRows = 300000;
constexpr double kOutputRow = 1.5;
constexpr double kOutputPerByte = 0.04;
constexpr double kGatherPerByte = 0.1;
constexpr double kUnfilteredRow = 0.02;
constexpr double kLoopPair = 1;
constexpr double kReorderedRow = 20;   // To number a row and sort it again,
constexpr double kReordering = 20000;  // and to start those steps.

template <typename Visit>
void for_each_bit(uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<size_t>(std::countr_zero(bits)));
}

/// The pages that a scan is expected to read if that fraction of its rows is expected to pass. It takes clustered keys
/// or very few rows to skip any, but each further filter makes that more likely. So the largest scan tends to come
/// last.
double share_of_pages(double fraction) { return std::sqrt(std::sqrt(std::sqrt(fraction))); }

/// The sideways filters that reach a tree: for each class, the fraction of its values that pass.
struct Filters {
  ClassSet classes = 0;
  std::array<float, 64> fractions{};

  double fraction(ClassSet among) const {
    double product = 1;
    for_each_bit(classes & among, [&](size_t index) { product *= fractions[index]; });
    return product;
  }
};

class Search {
 public:
  explicit Search(const JoinGraph& graph) : graph_(graph) {
    for (size_t index = 0; index < graph.relations.size(); ++index) {
      const Relation& relation = graph.relations[index];
      JoinTree leaf{.relations = bit(index),
                    .classes = relation.classes,
                    .filterable = relation.filterable,
                    .rows = relation.rows,
                    .cost = relation.work + relation.page_work};
      leaf.width = width(leaf);
      trees_.push_back(leaf);
    }
  }

  std::vector<JoinTree> run() && {
    double work = 0;
    for (const Relation& relation : graph_.relations) work += relation.work;
    const bool is_exhaustive = trees_.size() <= (work < kSmallWork ? kMaxExhaustiveWhenSmall : kMaxExhaustive);
    const JoinTree whole = trees_[join_greedily(is_exhaustive ? join_exhaustively() : first_positions(trees_.size()))];
    trees_.push_back(whole);
    return std::move(trees_);
  }

 private:
  const Relation* attachment(const JoinTree& tree) const {
    return is_subset(tree.relations, graph_.attachments) ? &graph_.relations[std::countr_zero(tree.relations)]
                                                         : nullptr;
  }

  RelationSet neighbours(RelationSet set) const {
    RelationSet found = 0;
    for_each_bit(set, [&](size_t index) { found |= graph_.relations[index].neighbours; });
    return found & ~set;
  }

  double width(const JoinTree& tree) const {
    double total = 0;
    for_each_bit(tree.relations, [&](size_t index) { total += graph_.relations[index].width; });
    for_each_bit(tree.classes, [&](size_t index) {
      total += is_subset(graph_.classes[index].relations, tree.relations) ? 0 : kKeyWidth;
    });
    return total;
  }

  bool may_join(const JoinTree& probe, const JoinTree& build) const {
    if (const Relation* built = attachment(build))
      return !attachment(probe) && is_subset(built->required, probe.relations);
    const Relation* streamed = attachment(probe);
    return streamed == nullptr || (is_subset(streamed->required, build.relations) &&
                                   flipped(streamed->attachment->type) && !streamed->attachment->membership);
  }

  /// The classes that the join compares.
  ClassSet keys_of(const JoinTree& probe, const JoinTree& build) const { return probe.classes & build.classes; }

  /// The filters on the probe side, once `build` has added its own.
  Filters publish(const JoinTree& build, double build_rows, ClassSet keys, const Filters& above) const {
    const Relation* built = attachment(build);
    if (built != nullptr && built->attachment->type != JoinType::kSemi) return above;
    Filters filters = above;
    const RelationSet sources = built != nullptr ? build.relations : build.relations & ~graph_.attachments;
    for_each_bit(keys, [&](size_t index) {
      const KeyClass& key_class = graph_.classes[index];
      double fraction = (above.classes & bit(index)) != 0 ? above.fractions[index] : 1;
      double popularity = 1;
      for (const KeyClass::Member& member : key_class.members) {
        if ((sources & bit(member.relation)) == 0) continue;
        fraction *= std::min(1.0, member.popularity * member.estimate.distinct / member.divisor);
        popularity *= member.popularity;
      }
      fraction = std::min(fraction, popularity * build_rows / key_class.domain);
      if (fraction > 0.9) return;
      filters.classes |= bit(index);
      filters.fractions[index] = static_cast<float>(fraction);
    });
    return filters;
  }

  static double rows(const JoinTree& tree, const Filters& filters) {
    return std::max(1.0, tree.rows * filters.fraction(tree.filterable));
  }

  double cost(const JoinTree& tree, const Filters& filters) const {
    if ((filters.classes & tree.filterable) == 0) return tree.cost;
    if (!std::has_single_bit(tree.relations)) return join_cost(tree, filters, HUGE_VAL);
    const Relation& relation = graph_.relations[std::countr_zero(tree.relations)];
    const double fraction = filters.fraction(tree.filterable);
    return relation.work * fraction + relation.page_work * share_of_pages(fraction);
  }

  static bool is_unique(const JoinTree& build, const KeyClass& key_class) {
    return std::all_of(key_class.members.begin(), key_class.members.end(), [&](const KeyClass::Member& member) {
      return (build.relations & bit(member.relation)) == 0 || build.rows < 1.5 * member.estimate.distinct;
    });
  }

  /// May give up early with any cost above `limit`.
  double join_cost(const JoinTree& tree, const Filters& filters, double limit) const {
    const JoinTree& probe = trees_[tree.probe];
    const JoinTree& build = trees_[tree.build];
    const ClassSet keys = keys_of(probe, build);
    const double build_rows = rows(build, filters);
    const double joined_rows = rows(tree, filters);
    const KeyClass* sole_key = std::has_single_bit(keys) ? &graph_.classes[std::countr_zero(keys)] : nullptr;
    const bool repeats_keys = sole_key != nullptr && !is_unique(build, *sole_key);
    const bool is_dense = sole_key != nullptr && sole_key->is_dense && !repeats_keys;
    const double miss_rate = build_rows / (build_rows + kCachedRows);
    double total = cost(build, filters) +
                   build_rows * ((is_dense ? kDenseBuild : kHashedBuild) + kBuildPerByte * build.width) +
                   joined_rows * (kOutputRow + kOutputPerByte * tree.width + kGatherPerByte * miss_rate * build.width);
    // Dense keys that repeat are already charged as hashed ones.
    if (repeats_keys && !sole_key->is_dense) total += build_rows * kListedBuild;
    if (graph_.keeps_order && (build.relations & bit(0)) != 0) total += kReordering + build_rows * kReorderedRow;
    // Of orders that the filters make equal, prefers the one that would do best without them.
    total += kUnfilteredRow * tree.rows;
    if (total > limit) return total;
    const Filters below = publish(build, build_rows, keys, filters);
    const double probe_rows = std::max(rows(probe, below), std::min(rows(probe, filters), joined_rows));
    total += probe_rows * ((is_dense ? kDenseProbe : kHashedProbe) + kCacheMiss * miss_rate);
    if (keys == 0 && !has_other_key(probe, build)) total += probe_rows * build_rows * kLoopPair;
    return total > limit ? total : total + cost(probe, below);
  }

  /// Whether an equality that is in no class joins the two.
  bool has_other_key(const JoinTree& probe, const JoinTree& build) const {
    if (attachment(probe) || attachment(build)) return true;
    return std::any_of(graph_.conditions.begin(), graph_.conditions.end(), [&](const JoinCondition& condition) {
      return condition.expr->role() == Role::kEqual &&
             is_subset(condition.relations, probe.relations | build.relations) &&
             !is_subset(condition.relations, probe.relations) && !is_subset(condition.relations, build.relations);
    });
  }

  /// The join of the set, yet without sides.
  JoinTree outline(const JoinTree& first, const JoinTree& second) const {
    JoinTree tree{.relations = first.relations | second.relations, .cost = HUGE_VAL};
    for (const JoinTree* side : {&first, &second}) {
      if (attachment(*side)) continue;
      tree.classes |= side->classes;
      tree.filterable |= side->filterable;
    }
    tree.rows = graph_.rows(tree.relations);
    tree.width = width(tree);
    return tree;
  }

  /// Makes `best` the join of the two, in either direction, if that is cheaper.
  void consider(JoinTree& best, size_t first, size_t second) const {
    if (trees_[first].rows < trees_[second].rows) std::swap(first, second);
    for (const auto& [probe, build] : {std::pair(first, second), std::pair(second, first)}) {
      if (!may_join(trees_[probe], trees_[build])) continue;
      JoinTree candidate = best;
      candidate.probe = probe;
      candidate.build = build;
      candidate.cost = join_cost(candidate, no_filters_, best.cost);
      if (candidate.cost < best.cost) best = candidate;
    }
  }

  size_t add(const JoinTree& tree) {
    trees_.push_back(tree);
    return trees_.size() - 1;
  }

  /// The best tree for each connected set; returns disjoint ones, as large as can be, that cover all relations.
  std::vector<size_t> join_exhaustively() {
    constexpr size_t kNone = ~size_t{0};
    const RelationSet all = bit(graph_.relations.size()) - 1;
    std::vector<size_t> best(all + 1, kNone);
    std::vector<RelationSet> adjacent(all + 1);
    for (RelationSet set = 1; set <= all; ++set) {
      adjacent[set] = neighbours(set);
      if (std::has_single_bit(set)) {
        best[set] = std::countr_zero(set);
        continue;
      }
      JoinTree tree{.cost = HUGE_VAL};
      const RelationSet rest = set & (set - 1);
      for (RelationSet part = rest; part != 0; part = (part - 1) & rest) {
        const RelationSet other = set ^ part;
        if (best[part] == kNone || best[other] == kNone || (adjacent[part] & other) == 0) continue;
        if (tree.relations == 0) tree = outline(trees_[best[part]], trees_[best[other]]);
        consider(tree, best[part], best[other]);
      }
      if (tree.cost < HUGE_VAL) best[set] = add(tree);
    }
    std::vector<size_t> parts;
    for (RelationSet left = all, set = all; left != 0; set = (set - 1) & left) {
      if (best[set] == kNone) continue;
      parts.push_back(best[set]);
      left &= ~set;
      set = left + 1;
    }
    return parts;
  }

  /// Again and again joins the two parts with the smallest result, and connected ones before others.
  size_t join_greedily(std::vector<size_t> parts) {
    while (parts.size() > 1) {
      std::pair<bool, double> best_rank{true, HUGE_VAL};
      std::pair<size_t, size_t> best_pair;
      for (size_t first = 0; first < parts.size(); ++first) {
        const JoinTree& one = trees_[parts[first]];
        const RelationSet adjacent = neighbours(one.relations);
        for (size_t second = first + 1; second < parts.size(); ++second) {
          const JoinTree& other = trees_[parts[second]];
          const bool is_product = (adjacent & other.relations) == 0;
          if ((is_product && !best_rank.first) || (!may_join(one, other) && !may_join(other, one))) continue;
          const std::pair rank(is_product, graph_.rows(one.relations | other.relations));
          if (rank < best_rank) std::tie(best_rank, best_pair) = std::pair(rank, std::pair(first, second));
        }
      }
      const auto [first, second] = best_pair;
      JoinTree tree = outline(trees_[parts[first]], trees_[parts[second]]);
      consider(tree, parts[first], parts[second]);
      parts[first] = add(tree);
      parts.erase(parts.begin() + static_cast<ptrdiff_t>(second));
    }
    return parts.front();
  }

  const JoinGraph& graph_;
  const Filters no_filters_;
  std::vector<JoinTree> trees_;  // The relations come first.
};

}  // namespace

std::vector<JoinTree> search_join_order(const JoinGraph& graph) { return Search(graph).run(); }

}  // namespace quern::optimizer
