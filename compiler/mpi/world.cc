#include "lazuli/compiler/mpi/world.h"

#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "lazuli/compiler/lazy/fail.h"

namespace lazuli::mpi {
namespace {

constexpr char kLeaving[] = "has exited";

bool is_finalized() {
  int flag = 0;
  MPI_Finalized(&flag);
  return flag != 0;
}

}  // namespace

World& World::get() {
  if (is_finalized()) lazy::fail("mpi: MPI_Finalize has been called");
  static auto* const world = new World;
  return *world;
}

World::World() {
  int is_initialized = 0;
  MPI_Initialized(&is_initialized);
  if (is_initialized == 0) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    std::atexit([] {
      if (!is_finalized()) get().leave();
    });
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
}

std::unique_lock<std::mutex> World::agree(const char* op, const std::string& intent) {
  std::unique_lock lock(mutex_);
  if (departed_rank_ >= 0) lazy::fail("%s: rank %d %s", op, departed_rank_, kLeaving);
  const std::vector<std::string> intents = exchange(intent);
  if (const auto leaver = std::ranges::find(intents, kLeaving); leaver != intents.end()) {
    departed_rank_ = leaver - intents.begin();
  }
  for (int other = 1; other < size_; ++other) {
    if (intents[other] == intents[0]) continue;
    lazy::fail("%s: the ranks disagree: rank 0 %s, but rank %d %s", op, intents[0], other, intents[other]);
  }
  return lock;
}

std::vector<std::string> World::exchange(const std::string& intent) const {
  const int length = std::ssize(intent);
  std::vector<int> lengths(size_);
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD);
  std::vector<int> starts(size_);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string joined(starts.back() + lengths.back(), ' ');
  MPI_Allgatherv(intent.data(), length, MPI_CHAR, joined.data(), lengths.data(), starts.data(), MPI_CHAR,
                 MPI_COMM_WORLD);
  std::vector<std::string> intents(size_);
  for (int other = 0; other < size_; ++other) intents[other] = joined.substr(starts[other], lengths[other]);
  return intents;
}

// Exiting is one more exchange. Otherwise this rank would wait in MPI_Finalize for others that wait for it.
void World::leave() {
  const std::scoped_lock lock(mutex_);
  if (departed_rank_ < 0) exchange(kLeaving);
  MPI_Finalize();
}

}  // namespace lazuli::mpi
