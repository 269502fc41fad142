// The parser must answer any text with a tree or an Error that points into the text, and must agree with the splitter.
#include <cstdint>
#include <cstdlib>

#include "quern/base/error.h"
#include "quern/sql/parser.h"
#include "quern/sql/to_text.h"

namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace quern;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const sql::SplitScript script = sql::split_statements(text);
  try {
    const std::vector<sql::StatementPtr> statements = sql::parse_statements(text);
    require(statements.size() == script.complete.size() + (script.rest.empty() ? 0 : 1));
    for (const sql::StatementPtr& statement : statements) {
      require(statement->offset + statement->length <= size);
      if (const auto* query = std::get_if<sql::QueryStatement>(&statement->body))
        require(!sql::to_text(*query->query).empty());
    }
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kParser || error.code() == ErrorCode::kNotSupported);
    require(error.sql_offset().value_or(size + 1) <= size);
  }
  return 0;
}
