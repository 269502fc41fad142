#include "quern/exec/hash/struct_keys.h"

#include <utility>

#include "quern/vector/vector_ops.h"

namespace quern {
namespace {

void split(const Type& type, std::vector<Type>& parts) {
  if (type != TypeId::kStruct) return parts.push_back(type);
  parts.emplace_back(TypeId::kBoolean);
  for (const Field& field : type.fields()) split(field.type, parts);
}

void split(const VectorPtr& key, std::vector<VectorPtr>& parts, MemoryPool& pool) {
  if (key->type() != TypeId::kStruct) return parts.push_back(key);
  const VectorPtr flat = flatten(key, pool);
  MutableVectorPtr flag =
      Vector::flat(TypeId::kBoolean, flat->size(), Buffer::zeroed(flat->size(), pool), flat->validity_buffer());
  flag->set_bounds(Bounds{0, 0});
  parts.push_back(std::move(flag));
  for (const VectorPtr& field : flat->children()) split(field, parts, pool);
}

/// Takes its parts from the front.
VectorPtr join(const Type& type, std::span<const VectorPtr>& parts, MemoryPool& pool) {
  const VectorPtr& first = std::exchange(parts, parts.subspan(1)).front();
  if (type != TypeId::kStruct) return first;
  std::vector<VectorPtr> fields;
  for (const Field& field : type.fields()) fields.push_back(join(field.type, parts, pool));
  MutableVectorPtr structs = Vector::flat(type, first->size(), pool);
  structs->set_validity(first->validity_buffer());
  structs->set_children(std::move(fields));
  return structs;
}

}  // namespace

std::vector<Type> split_struct_types(std::span<const Type> types) {
  std::vector<Type> parts;
  for (const Type& type : types) split(type, parts);
  return parts;
}

std::vector<VectorPtr> split_structs(std::span<const VectorPtr> keys, MemoryPool& pool) {
  std::vector<VectorPtr> parts;
  for (const VectorPtr& key : keys) split(key, parts, pool);
  return parts;
}

std::vector<VectorPtr> join_structs(std::span<const Type> types, std::span<const VectorPtr> parts, MemoryPool& pool) {
  std::vector<VectorPtr> keys;
  for (const Type& type : types) keys.push_back(join(type, parts, pool));
  return keys;
}

}  // namespace quern
