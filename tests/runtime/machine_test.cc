#include "lazuli/runtime/machine.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>

#include <thread>

#include "lazuli/tests/support/temporary_folder.h"

namespace lazuli {
namespace {

using testing::FieldsAre;

class ContainerTest : public testing::Test {
 protected:
  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ / path).parent_path());
    root_.write(path, text + "\n");
  }
  ContainerLimits limits() const { return read_container_limits(root_.path()); }

 private:
  test::TemporaryFolder root_;
};

TEST_F(ContainerTest, WithoutGroupsNothingIsLimited) {
  EXPECT_THAT(limits(), FieldsAre(INT64_MAX, INT64_MAX));
}

TEST_F(ContainerTest, TheTightestAncestorCountsInVersion2) {
  write("proc/self/cgroup", "0::/pods/a:b/job");
  write("proc/self/mountinfo",
        "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  write("sys/fs/cgroup/pods/a:b/job/cpu.max", "max 100000");
  write("sys/fs/cgroup/pods/a:b/job/memory.max", "max");
  write("sys/fs/cgroup/pods/other/cpu.max", "1000 100000");
  EXPECT_THAT(limits(), FieldsAre(INT64_MAX, INT64_MAX));

  write("sys/fs/cgroup/pods/cpu.max", "250000 100000");
  write("sys/fs/cgroup/pods/a:b/cpu.max", "800000 100000");
  write("sys/fs/cgroup/pods/a:b/memory.max", "4096");
  EXPECT_THAT(limits(), FieldsAre(3, 4096));
}

TEST_F(ContainerTest, ANamespaceShowsTheGroupAsTheRoot) {
  write("proc/self/cgroup", "0::/");
  write("proc/self/mountinfo", "30 25 0:26 / /sys/fs/cgroup ro - cgroup2 cgroup rw");
  write("sys/fs/cgroup/cpu.max", "50000 100000");
  EXPECT_THAT(limits(), FieldsAre(1, INT64_MAX));
}

TEST_F(ContainerTest, Version1HasAMountForEachController) {
  write("proc/self/cgroup", "5:cpuset:/\n4:memory:/box/1\n2:cpu,cpuacct:/box/1/job\n0::/");
  write("proc/self/mountinfo",
        "37 36 0:33 /box/1 /sys/fs/cgroup/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
        "38 36 0:34 /box/1 /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
        "39 36 0:33 /box/10 /mnt/neighbour ro - cgroup cgroup rw,cpu,cpuacct");
  for (const auto& [folder, quota] : {std::pair("sys/fs/cgroup/cpu,cpuacct/job", "-1"),
                                      {"sys/fs/cgroup/cpu,cpuacct", "100000"},
                                      {"mnt/neighbour", "1000"}}) {
    write(std::string(folder) + "/cpu.cfs_quota_us", quota);
    write(std::string(folder) + "/cpu.cfs_period_us", "50000");
  }
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1048576");
  EXPECT_THAT(limits(), FieldsAre(2, 1048576));
}

TEST(AffinityTest, APinnedThreadHasOneCpu) {
  std::jthread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(usable_cpus(), 1);
  }).join();
}

}  // namespace
}  // namespace lazuli
