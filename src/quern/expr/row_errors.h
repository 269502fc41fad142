// expr/row_errors.h: the errors of single rows, held back until the row proves live.
//
// A kernel records a failure here and goes on. The evaluator makes that row NULL, drops the error if AND, OR, CASE or
// TRY make the row dead, and otherwise throws it.
// Threads: one at a time.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "quern/base/error.h"

namespace quern {

/// Why one row failed. The message that users see adds the function and the values of its arguments.
struct RowError {
  ErrorCode code = ErrorCode::kInvalidInput;
  const char* problem = nullptr;  // A string literal, such as "Negative length".

  static const RowError kOverflow;
};
inline constexpr RowError RowError::kOverflow{ErrorCode::kOutOfRange, "Numeric overflow"};

/// The result of one row, or its error.
template <typename T>
struct Checked {
  template <typename From>
  requires std::is_convertible_v<From, T> Checked(From result)
      : value(result) {}                         // NOLINT(google-explicit-constructor)
  Checked(RowError failure) : error(failure) {}  // NOLINT(google-explicit-constructor)

  bool failed() const { return error.problem != nullptr; }

  T value{};
  RowError error;
};

/// Whether an Error that a kernel throws is about the values of a row, rather than about I/O, memory or a bug.
inline bool is_row_error(ErrorCode code) {
  return code == ErrorCode::kConversion || code == ErrorCode::kOutOfRange || code == ErrorCode::kInvalidInput;
}

class RowErrors {
 public:
  struct Entry {
    uint32_t row = 0;
    ErrorCode code = ErrorCode::kInternal;
    std::string message;
  };

  /// Under TRY nobody will read a message, so none is made.
  explicit RowErrors(bool keeps_messages = true) : keeps_messages_(keeps_messages) {}

  bool empty() const { return entries_.empty(); }
  bool keeps_messages() const { return keeps_messages_; }
  /// In the order added. A row may have several; the first counts.
  std::span<const Entry> entries() const { return entries_; }

  /// `describe()` returns the message, and is called only if it is wanted.
  template <typename Describe>
  void add(size_t row, ErrorCode code, Describe&& describe) {
    add_entry(row, code, keeps_messages_ ? std::string(describe()) : std::string());
  }
  /// Adds an error of another batch as one of `row`.
  void add(size_t row, const Entry& entry) { add_entry(row, entry.code, entry.message); }
  /// Adds the errors of a batch with the same rows.
  void merge(const RowErrors& other);
  /// Adds the errors of a batch whose row i is rows[i] here.
  void merge(const RowErrors& other, std::span<const uint32_t> rows);
  /// Drops the errors of the rows whose bit is clear.
  void keep_only(const uint64_t* rows);

  /// Throws the error of the first row, if there is any.
  void throw_first() const;

 private:
  void add_entry(size_t row, ErrorCode code, std::string message);

  std::vector<Entry> entries_;
  bool keeps_messages_;
};

}  // namespace quern
