#pragma once

#include <mutex>
#include <string>
#include <vector>

namespace lazuli::mpi {

// This process's place in MPI_COMM_WORLD. MPI's own errors end the whole job, as is its default.
class World {
 public:
  // Starts MPI unless the program has, and then also ends it at exit.
  static World& get();

  int rank() const { return rank_; }
  int size() const { return size_; }

  // Tells all ranks what this one is about to do, such as "calls barrier", and throws unless they all say the
  // same. The caller communicates while it holds the lock.
  [[nodiscard]] std::unique_lock<std::mutex> agree(const char* op, const std::string& intent);

 private:
  World();

  std::vector<std::string> exchange(const std::string& intent) const;
  void leave();

  int rank_ = 0;
  int size_ = 1;
  std::mutex mutex_;
  int departed_rank_ = -1;  // Once a rank has left, no exchange can finish.
};

}  // namespace lazuli::mpi
