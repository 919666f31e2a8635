#include "lazuli/tests/tools/command_test.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "lazuli/runtime/npy.h"
#include "lazuli/tests/support/graphs.h"

namespace lazuli::test {
namespace {

std::vector<char*> to_pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "exit code " << outcome.exit_code << "\n" << outcome.out << outcome.err;
}

CommandTest::CommandTest() {
  folder_.write("axpy.lz",
                "%x = parameter f32[3]\n%y = parameter f32[3], donated=0\n%twice = mul %x, 2\n"
                "%sum = add %twice, %y\nreturn %sum as sum\n");
  save("x.npy", "f32[3] [1, 2, 3]");
  save("y.npy", "f32[3] [10, 20, 30]");
}

Outcome CommandTest::execute(const std::string& program, std::vector<std::string> arguments) const {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder_.path().c_str());
  posix_spawn_file_actions_addopen(&actions, 1, "stdout", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, 2, "stderr", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  arguments.insert(arguments.begin(), program);
  std::vector<std::string> environment = environment_;
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, nullptr, to_pointers(arguments).data(),
                                to_pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (error != 0 || waitpid(child, &status, 0) != child) throw std::runtime_error("cannot run " + program);
  const std::string errors = folder_.read("stderr");
  // A sanitizer's report ends the program with the exit code of an ordinary error.
  EXPECT_THAT(errors, testing::Not(testing::HasSubstr("Sanitizer")));
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, folder_.read("stdout"), errors};
}

Outcome CommandTest::run(const std::string& program, const std::vector<std::string>& flags) const {
  std::vector<std::string> arguments = {"run", program, "x.npy", "y.npy"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return lazuli(arguments);
}

void CommandTest::save(const std::string& name, const std::string& literal) const {
  ASSERT_EQ(write_npy(folder_ / name, array_of(literal)), absl::OkStatus());
}

}  // namespace lazuli::test
