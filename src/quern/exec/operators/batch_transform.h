// exec/operators/batch_transform.h: a transform that turns each batch into one batch, written as a function.
#pragma once

#include <functional>
#include <memory>

#include "quern/exec/operator.h"

namespace quern {

using BatchFunction = std::function<Batch(Batch)>;

/// `make_function` is called for each driver, so the function may keep state.
std::shared_ptr<TransformFactory> batch_transform(std::function<BatchFunction(const OperatorContext&)> make_function);

}  // namespace quern
