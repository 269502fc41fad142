#include "quern/vector/footprint.h"

namespace quern {
namespace {

size_t bytes_of(const Vector& vector) {
  size_t bytes = sizeof(Vector) + vector.values_buffer().size() + vector.validity_buffer().size();
  for (const Buffer& text : vector.string_buffers()) bytes += text.size();
  for (const VectorPtr& child : vector.children()) bytes += bytes_of(*child);
  return vector.base() ? bytes + bytes_of(*vector.base()) : bytes;
}

}  // namespace

size_t footprint(const Batch& batch) {
  size_t bytes = sizeof(Batch);
  for (const VectorPtr& column : batch.columns) bytes += bytes_of(*column);
  return bytes;
}

}  // namespace quern
