// optimizer/joins/join_graph.h: a tree of joins taken apart, so that it can be put together in another order.
//
// The relations are its inputs. The right side of a semi, anti, left or mark join is an attachment: a relation that can
// only be joined, by itself, to a set that holds all that its conditions read.
#pragma once

#include <cstdint>

#include "quern/optimizer/estimates/estimator.h"

namespace quern::optimizer {

using RelationSet = uint64_t;  // A bit for each relation.
using ClassSet = uint64_t;     // A bit for each of the first 64 key classes.
inline constexpr size_t kMaxRelations = 64;

constexpr uint64_t bit(size_t position) { return position < 64 ? uint64_t{1} << position : 0; }
constexpr bool is_subset(uint64_t part, uint64_t whole) { return (part & ~whole) == 0; }

struct Relation {
  PlanPtr plan;
  double rows = 1;
  double width = 0;  // Of the columns that joins must carry, other than keys.
  RelationSet neighbours = 0;
  ClassSet classes = 0;
  ClassSet filterable = 0;  // The classes whose sideways filters reach its scans.
  double work = 0;          // The cost of making its rows that such filters save.
  double page_work = 0;     // That of reading its pages, which they save only where no row of a page passes.

  std::shared_ptr<const Join> attachment;  // With this relation on its right.
  RelationSet required = 0;
  double fanout = 1;  // What it multiplies the rows of a set by.
};

/// Expressions, each over one relation, that are equal in every row of the result.
struct KeyClass {
  struct Member {
    size_t relation = 0;
    ExprPtr expr;
    ColumnEstimate estimate;
    double divisor = 1;
    double popularity = 1;  // How many times more rows of the others its values meet than average ones would.
    bool is_strict = true;  // Whether the rows in which it equals no other member count for nothing.
  };
  std::vector<Member> members;  // That of an attachment is equal only in the rows that match.
  RelationSet relations = 0;
  Role equality = Role::kEqual;
  double domain = 1;
  bool is_dense = false;  // Integers that a join can look up directly.
};

struct JoinCondition {
  ExprPtr expr;
  RelationSet relations = 0;
  double selectivity = 1;
};

struct JoinGraph {
  std::vector<Relation> relations;
  RelationSet attachments = 0;
  bool keeps_order = false;  // That of the first relation.
  std::vector<KeyClass> classes;
  std::vector<JoinCondition> conditions;
  Exprs last_filters;  // They can fail, so they wait for all joins.
  /// For each relation, the earlier ones that it shares several keys or a skewed one with, and what to multiply
  /// estimates by.
  std::vector<std::vector<std::pair<size_t, double>>> corrections;

  /// The estimated rows of a set, in whatever order it is joined.
  double rows(RelationSet set) const;
};

/// Whether the node can be part of a graph.
bool is_reorderable(const PlanNode& node);

/// `needed` holds the columns that are read above `root`, and gains those that the graph reads. Each relation passes
/// through `rewrite`.
JoinGraph make_join_graph(const PlanPtr& root, ColumnSet& needed, const PlanRewriter& rewrite,
                          const RuleContext& context);

}  // namespace quern::optimizer
