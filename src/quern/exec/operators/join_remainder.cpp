#include "quern/exec/operators/join_probe.h"

namespace quern {
namespace {

class RemainderSource final : public Source {
 public:
  RemainderSource(const JoinProbeSpec& spec, std::atomic<size_t>& next_morsel, const OperatorContext& context)
      : spec_(spec), next_morsel_(next_morsel), options_(context.options), pool_(context.pool) {}

  Claim claim() override {
    const size_t morsel = next_morsel_++;
    next_row_ = morsel * options_.morsel_size;
    end_ = std::min(next_row_ + options_.morsel_size, spec_.build->rows().size());
    return next_row_ < end_ ? Claim::morsel(morsel) : Claim::finished();
  }

  std::optional<Batch> next() override {
    const Buffer numbers = Buffer::of<uint32_t>(options_.batch_size, pool_);
    const size_t count = choose_rows(numbers.as<uint32_t>());
    if (count == 0) return std::nullopt;
    return spec_.output.of_build(*spec_.build, numbers, count, pool_);
  }

 private:
  size_t choose_rows(uint32_t* numbers) {
    const uint8_t wanted = spec_.type == JoinType::kRightSemi ? 1 : 0;
    const uint8_t* flags = spec_.build->flags();
    size_t count = 0;
    size_t row = next_row_;
    for (; row < end_ && count < options_.batch_size; ++row) {
      numbers[count] = static_cast<uint32_t>(row);
      count += flags[row] == wanted;
    }
    next_row_ = row;
    return count;
  }

  const JoinProbeSpec& spec_;
  std::atomic<size_t>& next_morsel_;
  const ExecOptions& options_;
  MemoryPool& pool_;
  size_t next_row_ = 0;
  size_t end_ = 0;
};

class RemainderFactory final : public SourceFactory {
 public:
  explicit RemainderFactory(std::shared_ptr<const JoinProbeSpec> spec) : spec_(std::move(spec)) {}

  size_t start(const OperatorContext& context) override {
    return ceil_div(spec_->build->rows().size(), context.options.morsel_size);
  }

  std::unique_ptr<Source> make(const OperatorContext& context) override {
    return std::make_unique<RemainderSource>(*spec_, next_morsel_, context);
  }

 private:
  std::shared_ptr<const JoinProbeSpec> spec_;
  std::atomic<size_t> next_morsel_ = 0;
};

}  // namespace

std::shared_ptr<SourceFactory> make_join_remainder(std::shared_ptr<const JoinProbeSpec> spec) {
  return std::make_shared<RemainderFactory>(std::move(spec));
}

}  // namespace quern
