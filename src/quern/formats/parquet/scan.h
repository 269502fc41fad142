// formats/parquet/scan.h: cuts a table into morsels of row groups, and reads those.
#pragma once

#include "quern/connector/table_scan.h"
#include "quern/formats/parquet/table.h"

namespace quern::parquet {

/// Lifetime: the table must outlive the scan.
std::unique_ptr<TableScan> make_scan(const Table& table, ScanRequest request);

}  // namespace quern::parquet
