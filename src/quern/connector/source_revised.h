// connector/source_revised.h: a scan's way to say that the schema it was bound with, a guess, has proved too narrow.
#pragma once

#include <string>
#include <utility>

#include "quern/base/error.h"
#include "quern/connector/table_source.h"

namespace quern {

/// A source whose scans may throw SourceRevised.
class GuessedSource : public TableSource {
 public:
  virtual bool may_be_revised() const = 0;
};

/// Binding the statement again gives a schema that holds. The message is for when rows have already been handed out.
class SourceRevised final : public Error {
 public:
  explicit SourceRevised(std::string message) : Error(ErrorCode::kConversion, std::move(message)) {}
};

}  // namespace quern
