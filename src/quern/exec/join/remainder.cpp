#include "quern/exec/join/probe.h"
#include "quern/exec/operators/numbered_source.h"

namespace quern {
namespace {

class Remainder final : public NumberedSourceFactory {
 public:
  Remainder(const JoinProbeSpec& spec, const JoinBuild& build) : spec_(spec), build_(build) {}

 private:
  size_t plan_morsels(const OperatorContext& context) override {
    return ceil_div(build_.num_kept(), context.options.morsel_size);
  }

  MorselBatches open(size_t morsel, const OperatorContext& context) override {
    const size_t begin = morsel * context.options.morsel_size;
    const size_t end = std::min(begin + context.options.morsel_size, build_.num_kept());
    return [this, row = begin, end, &context]() mutable -> std::optional<Batch> {
      const size_t capacity = context.options.batch_size;
      const Buffer numbers = Buffer::of<uint32_t>(capacity, context.pool);
      const size_t count = choose_rows(row, end, {numbers.as<uint32_t>(), capacity});
      if (count == 0) return std::nullopt;
      return spec_.output.of_build(build_, numbers, count, context.pool);
    };
  }

  size_t choose_rows(size_t& next_row, size_t end, std::span<uint32_t> numbers) const {
    const uint8_t wanted = spec_.type == JoinType::kRightSemi ? 1 : 0;
    const uint8_t* flags = build_.flags();
    size_t count = 0;
    size_t row = next_row;
    for (; row < end && count < numbers.size(); ++row) {
      numbers[count] = static_cast<uint32_t>(row);
      count += flags[row] == wanted;
    }
    next_row = row;
    return count;
  }

  const JoinProbeSpec& spec_;
  const JoinBuild& build_;
};

}  // namespace

std::shared_ptr<SourceFactory> make_join_remainder(const JoinProbeSpec& spec, const JoinBuild& build) {
  return std::make_shared<Remainder>(spec, build);
}

}  // namespace quern
