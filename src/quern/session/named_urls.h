// session/named_urls.h: the remote files that a query is going to open, found before it is bound.
//
// Binding opens its tables one after another, so it would wait for a server once for each.
#pragma once

#include <string>
#include <vector>

#include "quern/sql/ast.h"

namespace quern {

class StatementCatalog;

/// The URLs that stand as tables, or as a reader's first argument, in the query and its views. It may miss some.
std::vector<std::string> named_urls(const sql::Query& query, const StatementCatalog& catalog);

}  // namespace quern
