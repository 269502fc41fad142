#include "quern/session/skipped_rows.h"

#include <algorithm>
#include <utility>

#include "quern/session/statements.h"

namespace quern {
namespace {

void append(const Report& report, Catalog& temporary, MemoryPool& pool) {
  CatalogEntry entry{.schema = std::string(kTemporarySchema), .name = report.table};
  if (const CatalogEntryPtr known = temporary.find(entry.kind, entry.schema, entry.name)) {
    entry = *known;
  } else {
    entry.table.rows = MemoryTable::from_rows(entry.name, report.fields, {}, pool);
    entry.table.columns.resize(report.fields.size());
    entry.definition = definition_of(entry);
  }
  if (!entry.table.rows || entry.table.rows->fields() != report.fields || !entry.table.constraints.empty()) {
    fail(ErrorCode::kCatalog,
         "the rows that the last statement skipped cannot go into \"{}\", which has another definition. Name other "
         "tables with rejects_table and rejects_scan",
         entry.name);
  }
  ChunkWriter writer(report.fields, pool, /*first_row=*/0);
  for (const Batch& batch : report.batches) writer.append(batch);
  entry.table.rows = entry.table.rows->with_appended(writer.finish(), pool);
  temporary.put(std::move(entry));
}

}  // namespace

void SkippedRows::watch(GuessedSourcePtr source) {
  if (std::find(sources_.begin(), sources_.end(), source) == sources_.end()) sources_.push_back(std::move(source));
}

void SkippedRows::forget_since_collection() { sources_.resize(num_collected_); }

void SkippedRows::collect(Catalog& temporary, MemoryPool& pool) {
  std::vector<Report> reports;
  std::erase_if(sources_, [&](const GuessedSourcePtr& source) {
    const bool is_done = source.use_count() == 1;
    for (Report& report : source->take_reports(pool)) reports.push_back(std::move(report));
    return is_done;
  });
  num_collected_ = sources_.size();
  for (const Report& report : reports) append(report, temporary, pool);
}

}  // namespace quern
