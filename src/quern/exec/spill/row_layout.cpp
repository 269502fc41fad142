#include "quern/exec/spill/row_layout.h"

namespace quern {

RowLayout::RowLayout(std::vector<Type> types, size_t extra_bytes, size_t alignment) : types_(std::move(types)) {
  size_t end = extra_bytes;
  for (const Type& type : types_) {
    const bool is_text = type.is_nested() || type.storage() == Storage::kString;
    offsets_.push_back(end);
    end += is_text ? sizeof(StringRef) : storage_width(type.storage());
  }
  offsets_.push_back(end);
  width_ = round_up(std::max<size_t>(end + ceil_div<size_t>(types_.size(), 8), 1), alignment);
}

}  // namespace quern
