// Old files go only once the new ones are on the disk.
#include "quern/io/staged_files.h"

#include <gtest/gtest.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "quern/base/error.h"

namespace {
bool is_disk_broken = false;
}  // namespace

/// Stands in for the system's.
extern "C" int fsync(int) {
  errno = EIO;
  return is_disk_broken ? -1 : 0;
}

namespace quern {
namespace {

TEST(StagedFiles, KeepsOldFilesUnlessTheNewAreFlushed) {
  std::string folder = testing::TempDir() + "staged-XXXXXX";
  ASSERT_NE(::mkdtemp(folder.data()), nullptr);
  std::ofstream(folder + "/old.csv") << "a\n";
  const auto overwrite = [&] {
    StagedFiles files(folder, {".csv", OldFiles::kReplaceFolders, [](const std::string&) { return true; }});
    files.start_file("");
    files.publish();
  };
  is_disk_broken = true;
  EXPECT_THROW(overwrite(), Error);
  EXPECT_TRUE(std::filesystem::exists(folder + "/old.csv"));
  is_disk_broken = false;
  overwrite();
  EXPECT_FALSE(std::filesystem::exists(folder + "/old.csv"));
  EXPECT_TRUE(std::filesystem::exists(folder + "/data_0.csv"));
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace quern
