// Rank 1 exits at once. Rank 0 must then get errors, and never wait.
#include <lazuli/mpi.h>

#include <string_view>

namespace {

bool barrier_reports_the_exit() {
  try {
    lazuli::mpi::barrier();
    return false;
  } catch (const lazuli::Error& error) {
    return std::string_view(error.what()).ends_with("rank 1 has exited");
  }
}

}  // namespace

int main() {
  if (lazuli::mpi::rank() == 1) return 0;
  const bool is_noticed = barrier_reports_the_exit();
  const bool is_remembered = barrier_reports_the_exit();
  return is_noticed && is_remembered ? 0 : 1;
}
