// tests/slt/record.h: the records of a sqllogictest file. CONTRIBUTING.md describes the format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace quern::slt {

enum class SortMode : uint8_t { kNone, kRows, kValues };

struct Record {
  enum class Kind : uint8_t { kStatement, kQuery, kHalt };

  Kind kind = Kind::kStatement;
  size_t line = 0;
  std::vector<std::string> skip_if;  // Names of configurations or engines.
  std::vector<std::string> only_if;
  std::string sql;
  std::optional<std::string> error;  // The statement must fail with a message that holds this.
  std::string types;                 // Of a query: a letter for each column.
  SortMode sort = SortMode::kNone;
  std::vector<std::string> expected;
};

/// Throws if the file is missing or a record is malformed.
std::vector<Record> read_records(const std::string& path);

std::vector<std::string> split_words(const std::string& text);
std::string join(const std::vector<std::string>& parts, const char* separator);

}  // namespace quern::slt
