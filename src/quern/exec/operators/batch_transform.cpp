#include "quern/exec/operators/batch_transform.h"

#include <utility>

namespace quern {
namespace {

class BatchTransform final : public Transform {
 public:
  explicit BatchTransform(BatchFunction function) : function_(std::move(function)) {}

  void push(Batch batch) override { output_ = function_(std::move(batch)); }
  std::optional<Batch> pull() override { return std::exchange(output_, std::nullopt); }

 private:
  BatchFunction function_;
  std::optional<Batch> output_;
};

class BatchTransformFactory final : public TransformFactory {
 public:
  explicit BatchTransformFactory(std::function<BatchFunction(const OperatorContext&)> make_function)
      : make_function_(std::move(make_function)) {}

  std::unique_ptr<Transform> make(const OperatorContext& context) override {
    return std::make_unique<BatchTransform>(make_function_(context));
  }

 private:
  std::function<BatchFunction(const OperatorContext&)> make_function_;
};

}  // namespace

std::shared_ptr<TransformFactory> batch_transform(std::function<BatchFunction(const OperatorContext&)> make_function) {
  return std::make_shared<BatchTransformFactory>(std::move(make_function));
}

}  // namespace quern
