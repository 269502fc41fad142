// formats/parquet/read_parquet.h: the table function read_parquet. docs/files.md lists its options.
#pragma once

#include "quern/connector/table_function.h"
#include "quern/formats/parquet/footer.h"

namespace quern::parquet {

/// Reads the footer of every file, since any of them may add a column. The source takes its own memory from `pool`.
TableSourcePtr read_parquet(const TableFunctionArgs& args, const std::shared_ptr<const FileSystem>& file_system,
                            FooterCache& footers, const MemoryPoolPtr& pool);

}  // namespace quern::parquet
