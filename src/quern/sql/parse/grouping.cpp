// GROUP BY, with ROLLUP, CUBE and GROUPING SETS spelled out as a list of sets.
#include <fmt/core.h>

#include "quern/sql/parse/grammar.h"

namespace quern::sql {
namespace {

constexpr size_t kMaxGroupingSets = 4096;

void append(std::vector<size_t>& set, const std::vector<size_t>& keys) {
  set.insert(set.end(), keys.begin(), keys.end());
}

}  // namespace

void Parser::check_grouping_sets(size_t count) const {
  if (count > kMaxGroupingSets) fail_here(fmt::format("GROUP BY has more than {} grouping sets", kMaxGroupingSets));
}

GroupBy Parser::parse_group_by() {
  expect("by");
  if (accept("all") || accept("*")) return {.all = true};
  GroupBy group_by{.sets = {{}}};
  do {
    const GroupingSets element = parse_grouping_element(group_by.keys);
    check_grouping_sets(group_by.sets.size() * element.size());
    GroupingSets product;
    for (std::vector<size_t>& set : group_by.sets) {
      for (size_t i = 0; i + 1 < element.size(); ++i) append(product.emplace_back(set), element[i]);
      append(product.emplace_back(std::move(set)), element.back());
    }
    group_by.sets = std::move(product);
  } while (accept_list_comma());
  for (ExprPtr& key : group_by.keys) key = collated({key}).front();
  return group_by;
}

Parser::GroupingSets Parser::parse_grouping_element(ExprList& keys) {
  const Nesting nesting(*this, 1);
  GroupingSets sets;
  if (accept("grouping sets (")) {
    if (at(")")) fail_syntax("a grouping set");
    parse_until(")", [&] {
      for (std::vector<size_t>& set : parse_grouping_element(keys)) sets.push_back(std::move(set));
      check_grouping_sets(sets.size());
    });
    return sets;
  }
  const bool is_cube = accept("cube (");
  if (!is_cube && !accept("rollup (")) return {parse_grouping_keys(keys)};
  sets = {{}};
  parse_until(")", [&] {
    const std::vector<size_t> added = parse_grouping_keys(keys);
    // A cube extends every set so far, and a rollup only the longest.
    GroupingSets extended(is_cube ? sets.begin() : sets.end() - 1, sets.end());
    for (std::vector<size_t>& set : extended) append(sets.emplace_back(std::move(set)), added);
    check_grouping_sets(sets.size());
  });
  return {sets.rbegin(), sets.rend()};
}

std::vector<size_t> Parser::parse_grouping_keys(ExprList& keys) {
  std::vector<size_t> positions;
  if (accept("( )")) return positions;
  const bool is_parenthesized = at("(");
  const ExprPtr key = parse_expression();
  const bool is_list = is_parenthesized && key->kind == ExprKind::kCall && key->text == "row";
  for (const ExprPtr& part : is_list ? key->args : ExprList{key}) {
    positions.push_back(keys.size());
    keys.push_back(part);
  }
  return positions;
}

}  // namespace quern::sql
