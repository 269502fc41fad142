#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "quern/formats/parquet/footer.h"

namespace quern::parquet {
namespace {

/// A Parquet file with one INT32 column and no row groups.
class EmptyFile final : public File {
 public:
  explicit EmptyFile(uint8_t column_name) {
    const std::vector<uint8_t> footer{0x29, 0x2c, 0x48, 1,           'r', 0x15, 2,    0, 0x15,
                                      2,    0x38, 1,    column_name, 0,   0x29, 0x0c, 0};
    bytes_ = {'P', 'A', 'R', '1'};
    bytes_.insert(bytes_.end(), footer.begin(), footer.end());
    bytes_.insert(bytes_.end(), {static_cast<uint8_t>(footer.size()), 0, 0, 0, 'P', 'A', 'R', '1'});
    stated.size = bytes_.size();
  }

  const FileInfo& info() const override { return stated; }
  void read_at(uint64_t offset, std::span<uint8_t> bytes) const override {
    std::copy_n(&bytes_[offset], bytes.size(), bytes.begin());
  }

  FileInfo stated{.path = "t.parquet"};

 private:
  std::vector<uint8_t> bytes_;
};

TEST(FooterCache, ServesAFooterOnlyWhileTheFileIsUnchanged) {
  FooterCache cache(MemoryPool::make_root());
  const FooterPtr first = cache.get(EmptyFile('a'));
  EXPECT_EQ(cache.get(EmptyFile('a')), first);

  EmptyFile rewritten('b');
  rewritten.stated.modified_nanos = 1;
  EXPECT_EQ(cache.get(rewritten)->schema.columns[0].name, "b");

  EmptyFile replaced('c');
  replaced.stated = rewritten.stated;
  replaced.stated.identity = 1;
  EXPECT_EQ(cache.get(replaced)->schema.columns[0].name, "c");
}

}  // namespace
}  // namespace quern::parquet
