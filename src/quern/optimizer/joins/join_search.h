// optimizer/joins/join_search.h: finds a cheap order, and the side to build, for the joins of a graph.
//
// Costs are rough nanoseconds. They allow for sideways filters: a build's keys thin every scan on its probe side that
// has a column of the same class, and so all that lies between. Small graphs get dynamic programming, large ones a
// greedy search.
#pragma once

#include "quern/optimizer/joins/join_graph.h"

namespace quern::optimizer {

struct JoinTree {
  RelationSet relations = 0;
  /// Positions in the list of trees, unless this is one relation.
  size_t probe = 0;
  size_t build = 0;

  ClassSet classes = 0;
  ClassSet filterable = 0;
  double rows = 1;
  double width = 0;
  double cost = 0;  // Without filters from above.
};

/// The last tree is the whole join.
std::vector<JoinTree> search_join_order(const JoinGraph& graph);

}  // namespace quern::optimizer
