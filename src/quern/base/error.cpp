#include "quern/base/error.h"

#include <utility>

namespace quern {

std::string_view error_code_name(ErrorCode code) {
  switch (code) {
    case ErrorCode::kParser:
      return "Parser Error";
    case ErrorCode::kBinder:
      return "Binder Error";
    case ErrorCode::kCatalog:
      return "Catalog Error";
    case ErrorCode::kConversion:
      return "Conversion Error";
    case ErrorCode::kOutOfRange:
      return "Out of Range Error";
    case ErrorCode::kInvalidInput:
      return "Invalid Input Error";
    case ErrorCode::kConstraint:
      return "Constraint Error";
    case ErrorCode::kNotSupported:
      return "Not Supported Error";
    case ErrorCode::kIo:
      return "IO Error";
    case ErrorCode::kDamagedFile:
      return "Damaged File Error";
    case ErrorCode::kOutOfMemory:
      return "Out of Memory Error";
    case ErrorCode::kCancelled:
      return "Cancelled";
    case ErrorCode::kInternal:
      return "Internal Error";
  }
  QUERN_UNREACHABLE();
}

Error::Error(ErrorCode code, std::string message, std::optional<size_t> sql_offset)
    : code_(code),
      message_(std::move(message)),
      text_(fmt::format("{}: {}", error_code_name(code), message_)),
      sql_offset_(sql_offset) {}

namespace detail {

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

void check_failed(const char* condition, const char* file, int line) {
  const std::string_view path = file;
  fail(ErrorCode::kInternal, "check failed at {}:{}: {}. This is a bug in Quern", path.substr(path.rfind('/') + 1),
       line, condition);
}

}  // namespace detail
}  // namespace quern
