#include "quern/sql/ast.h"

namespace quern::sql {

ExprPtr make_expr(Expr expr) { return std::make_shared<const Expr>(std::move(expr)); }

ExprPtr make_expr(ExprKind kind, size_t offset, std::string text, ExprList args) {
  return make_expr({.kind = kind, .offset = offset, .text = std::move(text), .args = std::move(args)});
}

ExprPtr make_column(size_t offset, Names names) {
  return make_expr({.kind = ExprKind::kColumn, .offset = offset, .names = std::move(names)});
}

ExprPtr make_cast(size_t offset, ExprPtr value, TypeName type, bool is_try) {
  return make_expr({.kind = ExprKind::kCast,
                    .offset = offset,
                    .text = is_try ? "TRY_CAST" : "CAST",
                    .args = {std::move(value)},
                    .type = std::make_shared<const TypeName>(std::move(type))});
}

QueryPtr select_all_from(TableRefPtr table) {
  const size_t offset = table->offset;
  Select select{.items = {{make_expr(ExprKind::kStar, offset)}}, .from = std::move(table)};
  return std::make_shared<const Query>(Query{.body = std::move(select), .offset = offset});
}

TableRefPtr as_table(QueryPtr query, std::string alias) {
  const size_t offset = query->offset;
  return std::make_shared<const TableRef>(
      TableRef{.source = SubqueryTable{std::move(query)}, .offset = offset, .alias = std::move(alias)});
}

}  // namespace quern::sql
