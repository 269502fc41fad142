// exec/aggregate/rising_keys.h: watches the ends of a driver's batches for integer keys that never fall.
//
// It only guesses: the ranges of the chunks that are cut on its word are measured later. Threads: one at a time.
#pragma once

#include <optional>
#include <vector>

#include "quern/exec/aggregate/groups.h"

namespace quern {

class RisingKeys {
 public:
  struct Key {
    size_t position;
    std::optional<int128_t> at_cut;  // Its first value since the last cut.
    int128_t first = 0;              // Of the latest batch, as are the next two.
    int128_t last = 0;
    bool starts_anew = false;
  };

  explicit RisingKeys(const Grouping& grouping);

  bool empty() const { return keys_.empty(); }
  /// Forgets the keys that have fallen, or that are NULL at either end.
  void observe(const Batch& rows);
  /// The key that has risen most between the last cut and the latest batch, if any has.
  const Key* leader() const;
  /// Notes a cut before the latest batch.
  void cut();

 private:
  std::vector<Key> keys_;
};

}  // namespace quern
