// plan/column_subset.h: finds a few columns in a schema, at far less cost than ids_of() has for a wide one.
#pragma once

#include "quern/expr/expression.h"

namespace quern {

/// Those of `wanted` that the schema has.
inline ColumnSet ids_among(const Schema& schema, const ColumnSet& wanted) {
  ColumnSet ids;
  for (const Column& column : schema) {
    if (wanted.contains(column.id)) ids.insert(ids.end(), column.id);
  }
  return ids;
}

}  // namespace quern
