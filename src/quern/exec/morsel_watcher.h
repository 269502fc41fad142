// exec/morsel_watcher.h: a second base of a Transform that must know where its rows stand in the order of the stream.
#pragma once

#include <cstdint>

namespace quern {

class MorselWatcher {
 public:
  virtual ~MorselWatcher() = default;
  /// With the number that the pipeline's sink is told.
  virtual void begin_morsel(uint64_t sequence) = 0;
};

}  // namespace quern
