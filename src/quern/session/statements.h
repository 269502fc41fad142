// session/statements.h: the statements that change tables or a catalog. The caller holds EngineState::write_mutex.
//
// Each works on a new version, and puts that in the catalog as its last step, so one that fails changes nothing.
// Each returns the number of rows that it inserted, updated or deleted.
#pragma once

#include "quern/session/statement_context.h"

namespace quern {

// In definitions.cpp.
uint64_t write(const sql::CreateTable& statement, StatementContext& context);
uint64_t write(const sql::CreateView& statement, StatementContext& context);
uint64_t write(const sql::CreateMacro& statement, StatementContext& context);
uint64_t write(const sql::Drop& statement, StatementContext& context);

// In changes.cpp.
uint64_t write(const sql::Insert& statement, StatementContext& context);
uint64_t write(const sql::Update& statement, StatementContext& context);
uint64_t write(const sql::Delete& statement, StatementContext& context);

// In copy.cpp.
uint64_t write(const sql::Copy& statement, StatementContext& context);
/// Changes no table, so it needs no mutex. Returns the number of rows written.
uint64_t copy_to_files(const sql::Copy& statement, StatementContext& context);

/// Runs `input` and stores its rows, as `fields`, which have one of `values` each.
std::vector<Chunk> store_rows(PlanPtr input, const std::vector<ExprPtr>& values, const std::vector<Field>& fields,
                              StatementContext& context);

}  // namespace quern
