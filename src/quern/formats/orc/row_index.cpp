#include "quern/formats/orc/row_index.h"

#include "quern/base/integers.h"
#include "quern/io/protobuf.h"

namespace quern::orc {

const std::vector<RowIndex::Entry>& RowIndex::entries(size_t column) {
  if (const auto known = columns_.find(column); known != columns_.end()) return known->second.entries;
  Loaded loaded{
      Stream(stripe_.chunks[column].stream(StreamKind::kRowIndex), footer_.compression, context_).take_rest()};
  const uint64_t num_groups = ceil_div(stripe_.num_rows, footer_.rows_per_group);
  for_each_field(as_message(loaded.bytes), [&](const MessageField& group) {
    if (group.number != 1 || loaded.entries.size() == num_groups) return;
    Entry& entry = loaded.entries.emplace_back();
    for_each_field(group.bytes, [&](const MessageField& field) {
      if (field.number == 1) field.append_to(entry.positions);
      if (field.number == 2) entry.statistics = field.bytes;
    });
  });
  if (loaded.entries.size() < num_groups) damaged("the row index has too few entries");
  return columns_.emplace(column, std::move(loaded)).first->second.entries;
}

}  // namespace quern::orc
