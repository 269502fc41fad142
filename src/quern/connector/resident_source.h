// connector/resident_source.h: marks a table source that holds its rows as vectors, and gives the same to each scan.
//
// A second scan of it costs less than keeping the rows of the first.
#pragma once

namespace quern {

/// A further base of a TableSource.
class ResidentSource {
 public:
  virtual ~ResidentSource() = default;
};

}  // namespace quern
