#include "lazuli/compiler/driver/disk_cache.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "lazuli/compiler/driver/key_hash.h"
#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli::driver {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

constexpr int64_t kMaxBytes = 64 << 10;

class DiskCacheTest : public testing::Test {
 protected:
  void store(const std::string& key, const std::string& object) {
    ASSERT_EQ(cache_.store(key, {.objects = {object}}), absl::OkStatus());
  }

  std::string found(const std::string& key) const {
    const std::optional<CompiledProgram> program = cache_.find(key);
    return program ? program->objects.at(0) : "miss";
  }

  std::vector<std::string> entries() const {
    std::vector<std::string> names;
    for (const std::string& name : folder_.names("cache")) {
      if (name.ends_with(".lazuli-cache")) names.push_back("cache/" + name);
    }
    return names;
  }

  test::TemporaryFolder folder_;
  DiskCache cache_{folder_ / "cache", kMaxBytes, "this build"};
};

TEST_F(DiskCacheTest, GivesBackEveryPartOfAProgram) {
  EXPECT_EQ(found("key"), "miss");
  const CompiledProgram stored{
      .info = {.reused_inputs = {-1, 2}, .checks = {{"bad {0}", {2}}}, .kernel_count = 5},
      .objects = {std::string("\0\xff", 2), "second"}};
  ASSERT_TRUE(cache_.store("key", stored).ok());
  const CompiledProgram program = cache_.find("key").value();
  EXPECT_EQ(program.objects, stored.objects);
  EXPECT_THAT(program.info.reused_inputs, ElementsAre(-1, 2));
  EXPECT_THAT(program.info.checks, ElementsAre(testing::FieldsAre("bad {0}", ElementsAre(2))));
  EXPECT_EQ(program.info.kernel_count, 5);
}

TEST_F(DiskCacheTest, AnotherKeyOrProducerMissesEvenWithTheSameHash) {
  const ScopedConstantKeyHash constant_hash;
  store("key", "code");
  EXPECT_EQ(found("key"), "code");
  EXPECT_EQ(found("other"), "miss");
  EXPECT_FALSE(DiskCache(folder_ / "cache", kMaxBytes, "another build or CPU").find("key"));
}

TEST_F(DiskCacheTest, EveryTornOrCorruptEntryMisses) {
  store("key", "code");
  const std::string name = entries().at(0);
  const std::string whole = folder_.read(name);
  for (size_t i = 0; i < whole.size(); ++i) {
    folder_.write(name, whole.substr(0, i));
    EXPECT_EQ(found("key"), "miss") << i;
    std::string corrupt = whole;
    corrupt[i] ^= 4;
    folder_.write(name, corrupt);
    EXPECT_EQ(found("key"), "miss") << i;
  }
  store("key", "mended");
  EXPECT_EQ(found("key"), "mended");
}

TEST_F(DiskCacheTest, IsPrivateAndTrustsNoFileThatOthersCouldWrite) {
  store("key", "code");
  const std::string path = folder_ / entries().at(0);
  EXPECT_EQ(fs::status(folder_ / "cache").permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  fs::rename(path, folder_ / "moved");
  fs::create_symlink(folder_ / "moved", path);
  EXPECT_EQ(found("key"), "miss");
  fs::rename(folder_ / "moved", path);
  EXPECT_EQ(found("key"), "code");
  fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(found("key"), "miss");
}

TEST_F(DiskCacheTest, StaysBoundedAndKeepsWhatIsInUse) {
  store("favourite", "code");
  folder_.write("cache/notes.txt", "not the cache's");
  for (int i = 0; i < 50; ++i) {
    for (const std::string& name : entries()) {
      fs::last_write_time(folder_ / name, fs::last_write_time(folder_ / name) - std::chrono::seconds(10));
    }
    ASSERT_EQ(found("favourite"), "code");
    store(std::to_string(i), std::string(8000, 'x'));
    ASSERT_LE(std::ssize(entries()) * 8000, kMaxBytes);
  }
  EXPECT_EQ(found("0"), "miss");
  EXPECT_EQ(found("49").size(), 8000);
  EXPECT_EQ(folder_.read("cache/notes.txt"), "not the cache's");
  EXPECT_FALSE(cache_.store("huge", {.objects = {std::string(kMaxBytes, 'x')}}).ok());
}

TEST_F(DiskCacheTest, AReaderNeverSeesAPartOfAWrite) {
  const DiskCache roomy(folder_ / "cache", 1 << 30, "this build");
  const CompiledProgram program{.objects = {std::string(100'000, 'x')}};
  std::vector<std::jthread> users(3);
  for (std::jthread& user : users) {
    user = std::jthread([&] {
      for (int i = 0; i < 30; ++i) {
        ASSERT_TRUE(roomy.store("key", program).ok());
        ASSERT_EQ(found("key"), program.objects[0]);
      }
    });
  }
  users.clear();
  EXPECT_EQ(entries().size(), 1);
}

}  // namespace
}  // namespace lazuli::driver
