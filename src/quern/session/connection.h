// session/connection.h: the front door. Runs SQL, and holds settings, temporary objects and prepared statements.
//
// A statement that fails throws an Error and changes nothing. A query sees each table as it was when the query began,
//   and its Result stays valid whatever the connection runs later.
// Threads: one at a time, except for cancel(). Connections to one engine may run side by side; their writes take turns.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "quern/session/engine.h"
#include "quern/session/result.h"
#include "quern/vector/value.h"

namespace quern {

namespace sql {
struct Statement;
}
struct ConnectionState;

/// The values of a statement's parameters. `$name` goes by its name; `?` and `$1` by their position: "1", "2", ...
using Parameters = std::map<std::string, Value>;

/// A statement that was parsed once. Each execution plans it anew, for its parameters and the tables of that moment.
class PreparedStatement {
 public:
  /// Throws unless `text` is exactly one statement.
  explicit PreparedStatement(std::string_view text);

  /// In lower case, in order of first use.
  const std::vector<std::string>& parameter_names() const;

 private:
  friend class Connection;
  std::shared_ptr<const sql::Statement> statement_;
};

class Connection {
 public:
  explicit Connection(const Engine& engine);
  Connection(Connection&&) noexcept;
  ~Connection();

  /// Runs the statements of `text` in turn, and returns the result of the last, which alone gets the parameters.
  /// The sql_offset of an error is a byte of `text`: see session/error_report.h.
  Result execute(std::string_view text, const Parameters& parameters = {});
  Result execute(const PreparedStatement& statement, const Parameters& parameters = {});

  /// Makes the running statement and the open results throw kCancelled. Later statements are not affected.
  void cancel();

 private:
  std::unique_ptr<ConnectionState> state_;
};

}  // namespace quern
