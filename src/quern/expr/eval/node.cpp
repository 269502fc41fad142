#include "quern/expr/eval/node.h"

#include "quern/expr/null_rows.h"
#include "quern/expr/scalar_kernel.h"

namespace quern::eval {

namespace {
constexpr size_t kGatherCost = 8;  // Of one row, against a cheap node's.
}  // namespace

void Node::test(Frame& frame, bool wanted, uint64_t* passed, RowErrors& errors) {
  find_booleans(evaluate(frame, errors), wanted, passed, frame.pool());
}

bool Node::prefers_all_rows(const Frame& frame, const RowSet& rows) const {
  return rows.is_all() || (is_cheap && rows.count() * kGatherCost > frame.size());
}

void Node::test_rows(Frame& frame, RowSet& rows, bool wanted, uint64_t* passed, RowErrors& errors) {
  RowErrors own(errors.keeps_messages());
  if (prefers_all_rows(frame, rows)) {
    test(frame, wanted, passed, own);
    own.keep_only(rows.words());
    return errors.merge(own);
  }
  const Rows positions = rows.positions();
  Frame subset(frame, positions);
  const Buffer found = subset.make_bitmap();
  test(subset, wanted, found.as<uint64_t>(), own);
  std::fill_n(passed, frame.num_words(), 0);
  bits::for_each(found.as<uint64_t>(), subset.size(), [&](size_t i) { bits::set(passed, positions[i]); });
  errors.merge(own, positions);
}

VectorPtr Node::evaluate_rows(Frame& frame, RowSet& rows, RowErrors& errors) {
  RowErrors own(errors.keeps_messages());
  VectorPtr values;
  if (prefers_all_rows(frame, rows) || (rows.count() * kGatherCost > frame.size() && is_known(frame))) {
    values = evaluate(frame, own);
    own.keep_only(rows.words());
    errors.merge(own);
  } else {
    Frame subset(frame, rows.positions());
    values = evaluate(subset, own);
    errors.merge(own, rows.positions());
  }
  return values;
}

namespace {

class ColumnNode final : public Node {
 public:
  explicit ColumnNode(ColumnSlot slot) : slot_(slot) {}
  VectorPtr evaluate(Frame& frame, RowErrors&) override { return frame.column(slot_); }

 private:
  ColumnSlot slot_;
};

class ConstantNode final : public Node {
 public:
  explicit ConstantNode(const Value& value) : value_(value) {}

  VectorPtr evaluate(Frame& frame, RowErrors&) override {
    // The base stays the same, so that kernels can keep what they derive from it.
    if (!vector_) vector_ = Vector::constant(value_, frame.size(), frame.pool());
    if (vector_->size() != frame.size()) vector_ = Vector::constant(vector_->base(), frame.size());
    return vector_;
  }

 private:
  const Value& value_;
  VectorPtr vector_;
};

class NotNode final : public Node {
 public:
  NotNode(Node& arg, NodePtr call) : arg_(arg), call_(std::move(call)) {}

  VectorPtr evaluate(Frame& frame, RowErrors& errors) override { return call_->evaluate(frame, errors); }
  void test(Frame& frame, bool wanted, uint64_t* passed, RowErrors& errors) override {
    arg_.test(frame, !wanted, passed, errors);
  }

 private:
  Node& arg_;
  NodePtr call_;
};

class TryNode final : public Node {
 public:
  explicit TryNode(Node& arg) : arg_(arg) {}

  VectorPtr evaluate(Frame& frame, RowErrors&) override {
    RowErrors caught(/*keeps_messages=*/false);
    const VectorPtr values = arg_.evaluate(frame, caught);
    return null_failed_rows(values, caught, frame.pool());
  }

 private:
  Node& arg_;
};

class SharedNode final : public Node {
 public:
  explicit SharedNode(Node& inner) : inner_(inner) {}

  bool is_known(Frame& frame) override {
    RowErrors errors;
    return frame.recall(this, errors) != nullptr;
  }

  VectorPtr evaluate(Frame& frame, RowErrors& errors) override {
    VectorPtr values = frame.recall(this, errors);
    if (values) return values;
    RowErrors own(errors.keeps_messages());
    values = inner_.evaluate(frame, own);
    errors.merge(own);
    frame.remember(this, values, std::move(own));
    return values;
  }

 private:
  Node& inner_;
};

}  // namespace

NodePtr make_column_node(ColumnSlot slot) { return std::make_unique<ColumnNode>(slot); }
NodePtr make_constant_node(const Value& value) { return std::make_unique<ConstantNode>(value); }
NodePtr make_not_node(Node& arg, NodePtr call) { return std::make_unique<NotNode>(arg, std::move(call)); }
NodePtr make_try_node(Node& arg) { return std::make_unique<TryNode>(arg); }
NodePtr make_shared_node(Node& inner) { return std::make_unique<SharedNode>(inner); }

}  // namespace quern::eval
