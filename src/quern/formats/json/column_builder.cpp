#include "quern/formats/json/column_builder.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "quern/expr/abbreviate.h"
#include "quern/formats/text/text_column.h"

namespace quern::json {

using Form = Shape::Form;

ColumnBuilder::ColumnBuilder(const Shape& shape, const SpellingReader& reader, MemoryPool& pool,
                             const std::vector<size_t>* wanted)
    : shape_(&shape),
      reader_(&reader),
      pool_(&pool),
      type_(shape.type()),
      is_valid_(pool),
      lists_(pool),
      texts_(pool),
      records_(pool),
      arena_(pool),
      child_of_field_(shape.children.size(), SIZE_MAX) {
  for (size_t i = 0; i < (wanted != nullptr ? wanted->size() : shape.children.size()); ++i) {
    const size_t field = wanted != nullptr ? (*wanted)[i] : i;
    child_of_field_[field] = i;
    children_.emplace_back(shape.children[field], reader, pool);
  }
}

void ColumnBuilder::refuse(std::string_view text, const char* record) const {
  const std::string where = shape_->key.empty() ? "" : fmt::format(" at the key \"{}\"", shape_->key);
  throw Misfit{record, fmt::format("{}{} is not {}", abbreviate(std::string(text)), where,
                                   shape_->form == Form::kUnknown ? "null" : "a " + type_.to_string())};
}

void ColumnBuilder::append(const JsonNode* node, const char* record, bool ignores_new_keys) {
  if (node != nullptr && node->kind == JsonKind::kNull) node = nullptr;
  Form form = shape_->form;
  if (form == Form::kAnyText) form = node != nullptr && node->is_container() ? Form::kJson : Form::kText;
  const bool fits = node == nullptr || form == Form::kJson ||
                    (form == Form::kText ? !node->is_container() : node->kind == shape_->kind);
  const bool is_empty_struct = form == Form::kStruct && shape_->children.empty();
  if (!fits || (node != nullptr && (form == Form::kJson || is_empty_struct))) {
    std::string text;
    append_json(*node, text);
    if (!fits || (is_empty_struct && node->num_children > 0)) refuse(text, record);
    append_text(text, record);
  } else if (type_ == TypeId::kStruct) {
    append_members(node, record, ignores_new_keys);
  } else if (type_.is_nested()) {
    append_elements(node, record);
  } else if (node != nullptr) {
    append_text(node->text, record);
  } else {
    texts_.push_back({});
    records_.push_back(record);
  }
}

void ColumnBuilder::append_text(std::string_view text, const char* record) {
  char* copy = arena_.allocate(text.size());
  std::copy(text.begin(), text.end(), copy);
  texts_.push_back({copy, text.size()});
  records_.push_back(record);
}

void ColumnBuilder::append_members(const JsonNode* node, const char* record, bool ignores_new_keys) {
  is_valid_.push_back(node != nullptr ? 1 : 0);
  members_.assign(children_.size(), nullptr);
  if (node != nullptr) {
    size_t hint = 0;
    for (const JsonNode& member : *node) {
      const size_t field = shape_->find(member.key, hint);
      hint = field + 1;
      if (field == child_of_field_.size()) {
        if (!ignores_new_keys)
          throw Misfit{record,
                       fmt::format("the key \"{}\" is not among the keys", abbreviate(std::string(member.key)))};
      } else if (const size_t child = child_of_field_[field]; child < members_.size()) {
        if (members_[child] != nullptr)
          throw Misfit{record,
                       fmt::format("the key \"{}\" occurs twice in one object", abbreviate(std::string(member.key))),
                       true};
        members_[child] = &member;
      }
    }
  }
  for (size_t i = 0; i < children_.size(); ++i) children_[i].append(members_[i], record);
}

void ColumnBuilder::append_elements(const JsonNode* node, const char* record) {
  is_valid_.push_back(node != nullptr ? 1 : 0);
  lists_.push_back(
      {lists_.empty() ? 0 : lists_.back().offset + lists_.back().size, node != nullptr ? node->num_children : 0});
  if (node == nullptr) return;
  for (const JsonNode& element : *node) {
    if (type_ == TypeId::kMap) append_text(element.key, record);
    children_[0].append(&element, record);
  }
}

VectorPtr ColumnBuilder::finish_texts() {
  const bool is_spelled = shape_->form == Form::kScalar && type_ != TypeId::kVarchar;
  MutableVectorPtr vector;
  if (is_spelled) {
    vector = Vector::flat(type_, texts_.size(), *pool_);
    if (const auto row = reader_->read(shape_->spellings.first(), texts_, *vector, *pool_))
      refuse(texts_[*row], records_[*row]);
  } else {
    vector = view_texts(type_ == TypeId::kJson ? TypeId::kJson : TypeId::kVarchar, texts_, *pool_);
    vector->keep_alive(arena_.chunks());
  }
  texts_.clear();
  records_.clear();
  arena_.clear();
  return vector;
}

std::vector<VectorPtr> ColumnBuilder::finish_fields() {
  is_valid_.clear();
  std::vector<VectorPtr> fields;
  fields.reserve(children_.size());
  for (ColumnBuilder& child : children_) fields.push_back(child.finish());
  return fields;
}

VectorPtr ColumnBuilder::finish() {
  if (!type_.is_nested()) return finish_texts();
  const size_t size = is_valid_.size();
  const MutableVectorPtr vector = Vector::flat(type_, size, *pool_);
  if (size > 0) bits::from_bytes(is_valid_.data(), size, vector->mutable_validity(*pool_));
  std::copy(lists_.begin(), lists_.end(), vector->mutable_values<ListEntry>());
  lists_.clear();
  std::vector<VectorPtr> children = finish_fields();
  if (type_ == TypeId::kMap) {
    const MutableVectorPtr entries = Vector::flat(type_.element(), children[0]->size(), *pool_);
    entries->set_children({finish_texts(), children[0]});
    children[0] = entries;
  }
  vector->set_children(std::move(children));
  return vector;
}

}  // namespace quern::json
