// expr/eval/program.h: compiles expressions to nodes.
//
// Equal parts share a node that is computed once, and each largest part that reads one column gets a dictionary memo.
#pragma once

#include <vector>

#include "quern/expr/eval/node.h"

namespace quern::eval {

class Program {
 public:
  Program(std::vector<ExprPtr> exprs, const Schema& input, EvalOptions options, MemoryPool& pool);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  struct Root {
    const Expr* expr;
    Node* node;
    size_t position;  // In the batch, if the expression is a bare column.
  };
  const std::vector<Root>& roots() const { return roots_; }
  MemoryPool& pool() const { return *pool_; }

 private:
  std::vector<ExprPtr> exprs_;
  EvalOptions options_;
  MemoryPool* pool_;
  std::vector<NodePtr> nodes_;
  std::vector<Root> roots_;
};

}  // namespace quern::eval
