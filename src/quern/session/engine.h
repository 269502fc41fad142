// session/engine.h: one instance of Quern: its workers, memory, functions, caches and catalog.
//
// Engines share nothing, so several can live in one process. Statements run on a Connection (session/connection.h).
// Lifetime: its connections and their results keep what they need of it alive.
#pragma once

#include <memory>
#include <string_view>

namespace quern {

class EngineState;

class Engine {
 public:
  /// Starts no thread and reads no data.
  Engine();

  static std::string_view version();

 private:
  friend class Connection;
  std::shared_ptr<EngineState> state_;
};

}  // namespace quern
