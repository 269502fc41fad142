// base/error.h: how Quern reports failure.
//
// Bad input throws a coded Error that names the value and where it was found. A broken invariant trips QUERN_CHECK,
// which no input should reach. Errors of single rows are not thrown until the row proves live: see expr/row_errors.h.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

namespace quern {

enum class ErrorCode : uint8_t {
  kParser,
  kBinder,
  kCatalog,
  kConversion,
  kOutOfRange,
  kInvalidInput,
  kConstraint,
  kNotSupported,
  kIo,
  kDamagedFile,
  kOutOfMemory,
  kCancelled,
  kInternal,
};

/// The heading that users see, such as "Parser Error".
std::string_view error_code_name(ErrorCode code);

class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message, std::optional<size_t> sql_offset = std::nullopt);

  ErrorCode code() const { return code_; }
  const std::string& message() const { return message_; }
  /// The byte of the SQL text that the error is about, if any.
  std::optional<size_t> sql_offset() const { return sql_offset_; }
  /// The heading and the message.
  const char* what() const noexcept override { return text_.c_str(); }

 private:
  ErrorCode code_;
  std::string message_;
  std::string text_;
  std::optional<size_t> sql_offset_;
};

namespace detail {
[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args args);
[[noreturn]] void check_failed(const char* condition, const char* file, int line);
}  // namespace detail

/// Throws an Error with a formatted message.
template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  detail::throw_error(code, format, fmt::make_format_args(args...));
}

}  // namespace quern

#define QUERN_CHECK(condition)                                \
  (__builtin_expect(static_cast<bool>(condition), 1) ? void() \
                                                     : ::quern::detail::check_failed(#condition, __FILE__, __LINE__))
#define QUERN_UNREACHABLE() ::quern::detail::check_failed("unreachable", __FILE__, __LINE__)

/// For checks inside per-row loops; release builds leave them out.
#ifdef NDEBUG
#define QUERN_DCHECK(condition) static_cast<void>(sizeof(static_cast<bool>(condition)))
#else
#define QUERN_DCHECK(condition) QUERN_CHECK(condition)
#endif
