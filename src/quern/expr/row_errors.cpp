#include "quern/expr/row_errors.h"

#include <algorithm>

#include "quern/base/bits.h"

namespace quern {

void RowErrors::add_entry(size_t row, ErrorCode code, std::string message) {
  entries_.push_back({static_cast<uint32_t>(row), code, std::move(message)});
}

void RowErrors::merge(const RowErrors& other) {
  entries_.insert(entries_.end(), other.entries_.begin(), other.entries_.end());
}

void RowErrors::merge(const RowErrors& other, std::span<const uint32_t> rows) {
  for (const Entry& entry : other.entries_) add(rows[entry.row], entry);
}

void RowErrors::keep_only(const uint64_t* rows) {
  std::erase_if(entries_, [&](const Entry& entry) { return !bits::test(rows, entry.row); });
}

void RowErrors::throw_first() const {
  if (entries_.empty()) return;
  const auto by_row = [](const Entry& left, const Entry& right) { return left.row < right.row; };
  const Entry& first = *std::min_element(entries_.begin(), entries_.end(), by_row);
  throw Error(first.code, first.message);
}

}  // namespace quern
