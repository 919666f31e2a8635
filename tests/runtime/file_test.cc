#include "lazuli/runtime/file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "lazuli/tests/support/process.h"
#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class FileSetTest : public testing::Test {
 protected:
  FileSetTest() {
    folder_.write("a", "old a");
    folder_.write("b", "old b");
  }

  void stage(FileSet& files, const std::string& name, const std::string& bytes = "new") const {
    ASSERT_EQ(files.add(folder_ / name, {bytes}), absl::OkStatus());
  }
  std::string contents() const { return folder_.read("a") + ", " + folder_.read("b"); }

  test::TemporaryFolder folder_;
};

TEST_F(FileSetTest, NothingChangesBeforeTheCommit) {
  FileSet files;
  for (const char* name : {"a", "b", "c"}) stage(files, name);
  EXPECT_EQ(contents(), "old a, old b");
  ASSERT_EQ(files.commit(), absl::OkStatus());
  EXPECT_EQ(contents(), "new, new");
  EXPECT_THAT(folder_.names(), ElementsAre("a", "b", "c"));
}

TEST_F(FileSetTest, AFullDiskKeepsTheOldFileEvenBehindALink) {
  fs::create_symlink("b", folder_ / "link");
  for (const char* name : {"b", "link"}) {
    const absl::Status status = [&] {
      const test::ScopedLimit limit(RLIMIT_FSIZE, 100);
      return write_file(folder_ / name, {"head", std::string(100, 'x')});
    }();
    EXPECT_EQ(status.message(), "cannot write " + folder_ / name + ": File too large");
  }
  EXPECT_EQ(contents(), "old a, old b");
  EXPECT_THAT(folder_.names(), ElementsAre("a", "b", "link"));
}

TEST_F(FileSetTest, ACommitThatFailsPutsTheOldFilesBack) {
  fs::create_directory(folder_ / "inner");
  {
    FileSet files;
    for (const char* name : {"a", "c", "inner/d", "b"}) stage(files, name);
    fs::remove_all(folder_ / "inner");
    EXPECT_THAT(std::string(files.commit().message()), HasSubstr("inner/d"));
  }
  EXPECT_EQ(contents(), "old a, old b");
  EXPECT_THAT(folder_.names(), ElementsAre("a", "b"));
}

TEST_F(FileSetTest, TheNextWriteClearsWhatKilledWritersLeft) {
  const pid_t child = fork();
  if (child == 0) {
    FileSet first;
    FileSet second;
    stage(first, "a");
    stage(second, "b");
    raise(SIGKILL);
  }
  waitpid(child, nullptr, 0);
  EXPECT_EQ(contents(), "old a, old b");
  EXPECT_THAT(folder_.names(), ElementsAre(".lazuli-partial-0", ".lazuli-partial-1", "a", "b"));
  ASSERT_EQ(write_file(folder_ / "c", {"new"}), absl::OkStatus());
  EXPECT_THAT(folder_.names(), ElementsAre("a", "b", "c"));
}

TEST_F(FileSetTest, WritersInOneFolderLeaveEachOtherAlone) {
  std::vector<std::jthread> writers;
  for (const char* name : {"a", "b", "a", "b"}) {
    writers.emplace_back([&, name] {
      for (int i = 0; i < 100; ++i) ASSERT_EQ(write_file(folder_ / name, {"new ", name}), absl::OkStatus());
    });
  }
  writers.clear();
  EXPECT_EQ(contents(), "new a, new b");
}

TEST_F(FileSetTest, KeepsLinksAndModesAndTakesTheLongestName) {
  const std::string longest(255, 'z');
  fs::create_symlink(longest, folder_ / "dangling");
  fs::permissions(folder_ / "a", fs::perms(0662));
  for (const char* name : {"dangling", "a"}) ASSERT_EQ(write_file(folder_ / name, {"new"}), absl::OkStatus());
  EXPECT_EQ(folder_.read(longest), "new");
  EXPECT_EQ(fs::status(folder_ / "a").permissions(), fs::perms(0662));
}

TEST_F(FileSetTest, APathWithANulByteNamesNoFile) {
  const std::string path = folder_ / std::string("a\0.npy", 6);
  for (const absl::Status& status :
       {write_file(path, {"new"}), read_file(path).status(), create_folder(path)})
    EXPECT_THAT(std::string(status.message()), HasSubstr("holds a NUL byte"));
  EXPECT_EQ(contents(), "old a, old b");
}

}  // namespace
}  // namespace lazuli
