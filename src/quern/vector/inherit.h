// vector/inherit.h: what a new flat vector takes over from the one that its values come from.
#pragma once

#include "quern/vector/vector.h"

namespace quern {

/// Gives `to`, whose values are among those of `from`, its bounds, ASCII flag, text and list elements.
inline void inherit(const Vector& from, Vector& to) {
  to.set_bounds(from.bounds());
  to.set_ascii(from.is_ascii());
  to.keep_alive(from.string_buffers());
  if (from.type().storage() == Storage::kList) to.set_children(from.children());
}

}  // namespace quern
