#include "slt/record.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "quern/base/error.h"

namespace quern::slt {
namespace {

class RecordReader {
 public:
  explicit RecordReader(const std::string& path) : path_(path), file_(path) {
    if (!file_) fail(ErrorCode::kIo, "cannot open {}", path);
  }

  std::vector<Record> read_all() {
    std::vector<Record> records;
    Record record;
    while (read_line()) {
      const std::vector<std::string> words = split_words(line_);
      if (words.empty() || words[0].starts_with('#') || words[0] == "hash-threshold") continue;
      if (words.size() >= 2 && (words[0] == "skipif" || words[0] == "onlyif")) {
        (words[0] == "skipif" ? record.skip_if : record.only_if).push_back(words[1]);
        continue;
      }
      read_record(words, record);
      records.push_back(std::exchange(record, {}));
    }
    return records;
  }

 private:
  bool read_line() {
    ++line_number_;
    if (!std::getline(file_, line_)) return false;
    if (line_.ends_with('\r')) line_.pop_back();
    return true;
  }

  void read_record(const std::vector<std::string>& words, Record& record) {
    record.line = line_number_;
    if (words[0] == "halt") {
      record.kind = Record::Kind::kHalt;
      return;
    }
    read_heading(words, record);
    std::vector<std::string> sql;
    while (read_line() && !line_.empty() && line_ != "----") sql.push_back(line_);
    record.sql = join(sql, "\n");
    if (line_ != "----") return;
    while (read_line() && !line_.empty()) record.expected.push_back(line_);
    if (record.error && record.error->empty()) {
      record.error = join(record.expected, "\n");
    } else if (record.kind != Record::Kind::kQuery && !record.expected.empty()) {
      fail(ErrorCode::kInvalidInput, "{}:{}: only a query has rows", path_, record.line);
    }
  }

  void read_heading(const std::vector<std::string>& words, Record& record) const {
    const bool is_query = words[0] == "query";
    const bool is_known = words.size() >= 2 && (is_query || words[0] == "statement");
    if (is_known && words[1] == "error") {
      record.error = join({words.begin() + 2, words.end()}, " ");
    } else if (is_known && is_query) {
      const auto has = [&](const char* word) { return std::find(words.begin(), words.end(), word) != words.end(); };
      record.kind = Record::Kind::kQuery;
      record.types = words[1];
      record.sort = has("rowsort") ? SortMode::kRows : has("valuesort") ? SortMode::kValues : SortMode::kNone;
    } else if (!is_known || words[1] != "ok") {
      fail(ErrorCode::kInvalidInput, "{}:{}: not the start of a record: {}", path_, line_number_, line_);
    }
  }

  std::string path_;
  std::ifstream file_;
  std::string line_;
  size_t line_number_ = 0;
};

}  // namespace

std::vector<Record> read_records(const std::string& path) { return RecordReader(path).read_all(); }

std::vector<std::string> split_words(const std::string& text) {
  std::vector<std::string> words;
  for (size_t end = 0, begin = 0; (begin = text.find_first_not_of(" \t", end)) != std::string::npos;) {
    end = text.find_first_of(" \t", begin);
    words.push_back(text.substr(begin, end - begin));
  }
  return words;
}

std::string join(const std::vector<std::string>& parts, const char* separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i > 0 ? separator : "").append(parts[i]);
  return text;
}

}  // namespace quern::slt
