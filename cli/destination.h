// cli/destination.h: where the shell prints: standard output, or a file whose old text stays until a query succeeds.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/output.h"

namespace quern::cli {

class Destination {
 public:
  Destination() = default;
  Destination(const Destination&) = delete;

  /// For dot commands.
  Output& output() { return output_; }
  /// To standard output if `path` is empty.
  void redirect(const std::string& path);
  /// Whether the next result will replace the old text of that file.
  bool holds_file() const { return held_.has_value(); }
  /// With `path`, only this result goes there. No file is replaced if `write` throws.
  void write_result(std::optional<std::string> path, const std::function<void(Output&)>& write);
  void note_error();

 private:
  /// The file of `.output`, while it still has its old text.
  struct HeldFile {
    std::string path;
    std::string new_text;  // From dot commands.
    bool has_seen_error = false;
  };

  Output output_;
  std::optional<HeldFile> held_;
};

}  // namespace quern::cli
