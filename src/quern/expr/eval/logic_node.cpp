// AND and OR. Each term runs only on the rows that earlier ones left undecided, in the order that has proved cheapest.
//
// The outcome does not depend on that order: a row that one term decides drops the errors of all others.
#include <algorithm>
#include <chrono>

#include "quern/expr/bitmap_kernels.h"
#include "quern/expr/eval/node.h"
#include "quern/expr/null_rows.h"
#include "quern/expr/scalar_kernel.h"

namespace quern::eval {
namespace {

class LogicNode final : public Node {
 public:
  LogicNode(ExprKind kind, const std::vector<Node*>& terms) : decisive_(kind == ExprKind::kOr) {
    for (const bool is_cheap : {true, false}) {
      for (Node* node : terms) {
        if (node->is_cheap == is_cheap) terms_.push_back({node});
      }
    }
  }

  VectorPtr evaluate(Frame& frame, RowErrors& errors) override {
    const size_t num_words = frame.num_words();
    Buffer validity = frame.make_bitmap();
    auto* valid = validity.as<uint64_t>();
    std::fill_n(valid, num_words, ~uint64_t{0});
    const RowSet open = run(frame, errors, [&](Node& term, RowSet& rows, uint64_t* decided, RowErrors& own) {
      const VectorPtr values = term.evaluate_rows(frame, rows, own);
      find_decided_and_null(values, rows, frame, decided, valid);
      assign_failed(own, decided, false);
      rows.remove(decided);
    });
    const MutableVectorPtr result = Vector::flat(TypeId::kBoolean, frame.size(), frame.pool());
    bits_to_bytes(open.words(), frame.size(), /*set_value=*/!decisive_, result->mutable_values<uint8_t>());
    for (size_t i = 0; i < num_words; ++i) valid[i] |= ~open.words()[i];
    if (bits::count(valid, frame.size()) < frame.size()) result->set_validity(std::move(validity));
    return result;
  }

  void test(Frame& frame, bool wanted, uint64_t* passed, RowErrors& errors) override {
    const bool needs_every_term = wanted != decisive_;
    const RowSet open = run(frame, errors, [&](Node& term, RowSet& rows, uint64_t* found, RowErrors& own) {
      term.test_rows(frame, rows, wanted, found, own);
      assign_failed(own, found, needs_every_term);
      needs_every_term ? rows.keep(found) : rows.remove(found);
    });
    const uint64_t flip = needs_every_term ? 0 : ~uint64_t{0};
    for (size_t i = 0; i < frame.num_words(); ++i) passed[i] = open.words()[i] ^ flip;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Term {
    Node* node;
    double nanos = 0;
    double rows_decided = 0;

    double nanos_per_row_decided() const { return nanos / (rows_decided + 0.01); }
  };

  /// Calls step(term, open rows, scratch bitmap, errors) while rows are open, and returns those left.
  template <typename Step>
  RowSet run(Frame& frame, RowErrors& errors, Step&& step) {
    constexpr size_t kBatchesPerTiming = 16;
    constexpr size_t kFirstBatchesTimed = 4;
    const bool is_timed = num_batches_ < kFirstBatchesTimed || num_batches_ % kBatchesPerTiming == 0;
    ++num_batches_;
    RowSet open(frame);
    const Buffer scratch = frame.make_bitmap();
    RowErrors pending(errors.keeps_messages());
    for (auto term = terms_.begin(); term != terms_.end() && open.count() > 0; ++term) {
      const size_t open_before = open.count();
      const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point();
      RowErrors own(errors.keeps_messages());
      step(*term->node, open, scratch.as<uint64_t>(), own);
      pending.merge(own);
      if (!is_timed) continue;
      term->nanos = term->nanos / 2 + std::chrono::duration<double, std::nano>(Clock::now() - start).count();
      term->rows_decided = term->rows_decided / 2 + static_cast<double>(open_before - open.count());
    }
    if (is_timed) reorder();
    pending.keep_only(open.words());
    errors.merge(pending);
    return open;
  }

  void reorder() {
    std::sort(terms_.begin(), terms_.end(), [](const Term& left, const Term& right) {
      return left.nanos_per_row_decided() < right.nanos_per_row_decided();
    });
  }

  /// A row that a term failed on stays open, for another term may still decide it.
  static void assign_failed(const RowErrors& errors, uint64_t* words, bool value) {
    for (const RowErrors::Entry& entry : errors.entries()) bits::assign(words, entry.row, value);
  }

  /// Fills `decided` from a result of evaluate_rows(), and clears the bits of its NULLs in `valid`.
  void find_decided_and_null(const VectorPtr& values, RowSet& rows, Frame& frame, uint64_t* decided,
                             uint64_t* valid) const {
    const Buffer validity = validity_of(values, frame.pool());
    if (values->size() == frame.size()) {
      find_booleans(values, decisive_, decided, frame.pool());
      for (size_t i = 0; validity && i < frame.num_words(); ++i) valid[i] &= validity.as<uint64_t>()[i];
      return;
    }
    const Rows positions = rows.positions();
    const Buffer found = frame.make_bitmap();
    find_booleans(values, decisive_, found.as<uint64_t>(), frame.pool());
    std::fill_n(decided, frame.num_words(), 0);
    bits::for_each(found.as<uint64_t>(), positions.size(), [&](size_t i) { bits::set(decided, positions[i]); });
    if (!validity) return;
    bits::for_each<false>(validity.as<uint64_t>(), positions.size(),
                          [&](size_t i) { bits::clear(valid, positions[i]); });
  }

  bool decisive_;  // The value of a term that settles the whole.
  std::vector<Term> terms_;
  size_t num_batches_ = 0;
};

}  // namespace

NodePtr make_logic_node(ExprKind kind, const std::vector<Node*>& terms) {
  return std::make_unique<LogicNode>(kind, terms);
}

}  // namespace quern::eval
