// tests/slt/check.h: runs one record and compares what happens with what it expects.
#pragma once

#include <optional>
#include <string>

#include "quern/session/connection.h"
#include "slt/record.h"

namespace quern::slt {

/// Describes the failure, if any. In SQLite's files, results are a value to a line or a hash, and a column's letter
/// says how its values are written.
std::optional<std::string> check_record(const Record& record, Connection& connection, bool is_sqlite_file);

}  // namespace quern::slt
