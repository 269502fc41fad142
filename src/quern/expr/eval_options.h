// expr/eval_options.h: the settings that the meaning of an expression depends on, fixed for one statement.
#pragma once

#include <cstdint>
#include <string>

namespace quern {

struct EvalOptions {
  std::string time_zone = "UTC";  // An IANA name.
  int64_t now_micros = 0;         // What now() gives.
  bool integer_division = false;  // Whether `/` on integers truncates.
};

}  // namespace quern
