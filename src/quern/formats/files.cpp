#include "quern/formats/files.h"

#include "quern/base/text.h"
#include "quern/formats/parquet/read_parquet.h"

namespace quern {

FileReaders::FileReaders(MemoryPool& engine_pool) {
  const MemoryPoolPtr pool = engine_pool.add_child("file metadata");
  pool->stop_caching();
  read_parquet_ = [pool, file_system = make_local_file_system(),
                   footers = std::make_shared<parquet::FooterCache>(pool)](const TableFunctionArgs& args) {
    return parquet::read_parquet(args, file_system, *footers, pool);
  };
}

std::map<std::string, TableFunction> FileReaders::functions() const {
  return {{"read_parquet", read_parquet_}, {"parquet_scan", read_parquet_}};
}

TableSourcePtr FileReaders::open_path(const std::string& path, const EvalOptions& options) const {
  const std::string name = ascii_lower(path);
  if (!name.ends_with(".parquet") && !name.ends_with(".parq") && !name.ends_with(".pq")) return nullptr;
  return read_parquet_({.positional = {Value::varchar(path)}, .eval = options});
}

}  // namespace quern
