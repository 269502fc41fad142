#include "quern/formats/columnar/exact_summary.h"

#include <utility>

namespace quern::columnar {
namespace {

/// `sign` is -1 for a minimum.
void widen(std::optional<Value>& all, std::optional<Value> own, int sign) {
  if (all && (!own || all->is_null() || (!own->is_null() && sign * own->compare(*all) > 0))) all = std::move(own);
}

}  // namespace

ExactSummary summarize_exactly(const Table& table, size_t field) {
  if (table.num_known_files() < table.num_files()) return {};
  const Type& type = table.fields()[field].type;
  ExactSummary all{0, Value::null(type), Value::null(type)};
  for (const Part& part : table.known_parts()) {
    const std::optional<StoredColumn> column = table.stored_column(*part.file, field);
    if (!column || column->field->type != type) return {};
    ExactSummary own = part.contents().summarize_exactly(part.index, column->path);
    all.num_values = all.num_values && own.num_values ? std::optional(*all.num_values + *own.num_values) : std::nullopt;
    widen(all.min, std::move(own.min), -1);
    widen(all.max, std::move(own.max), 1);
    if (!all.num_values && !all.min && !all.max) return {};
  }
  return all;
}

}  // namespace quern::columnar
