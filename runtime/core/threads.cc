#include "lazuli/runtime/threads.h"

#include <pthread.h>
#include <pthreadpool.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <mutex>

#include "lazuli/runtime/call.h"
#include "lazuli/runtime/environment.h"
#include "lazuli/runtime/machine.h"
#include "lazuli/runtime/sanitizers.h"

namespace lazuli {
namespace {

// A fork and join costs about a microsecond, and taking a chunk from another thread a tenth of that.
constexpr int64_t kMinCyclesPerWorker = 4'000;
constexpr int64_t kMinCyclesPerChunk = 20'000;
constexpr int64_t kMaxChunksPerWorker = 16;

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kShortestStall{1};
constexpr std::chrono::milliseconds kLongestRest{100};
constexpr int kRestPerStall = 8;

// When this thread last finished its part of a job.
[[gnu::tls_model("initial-exec")]] thread_local Clock::time_point work_ended;

std::atomic<int>& configured_threads() {
  static std::atomic<int> count = environment_integer("LAZULI_THREADS", 1, kMaxThreads)
                                      .value_or(std::min<int64_t>(usable_cpus(), kMaxThreads));
  return count;
}

// How many of these threads the system lets exist at once. pthreadpool would wait forever for one that could
// not start, as under a limit on memory or processes.
int64_t startable_threads(int64_t wanted) {
  std::mutex gate;
  const auto pass = [](void* mutex) -> void* {
    const std::lock_guard lock(*static_cast<std::mutex*>(mutex));
    return nullptr;
  };
  std::array<pthread_t, kMaxThreads> threads{};
  int64_t started = 0;
  gate.lock();
  while (started < wanted && pthread_create(&threads[started], nullptr, pass, &gate) == 0) ++started;
  gate.unlock();
  for (int64_t i = 0; i < started; ++i) pthread_join(threads[i], nullptr);
  return started;
}

struct alignas(64) Cursor {
  std::atomic<int64_t> next_chunk = 0;
};

// Each worker owns a contiguous run of chunks, so that from one kernel to the next it meets the same data.
// When it has finished, it helps the others.
struct alignas(64) Job {
  KernelFunction kernel;
  const void* arguments;
  std::byte* scratch;
  int64_t scratch_stride;
  int64_t tasks;
  int64_t workers;
  int64_t chunks_per_worker;
  Cursor* cursors;

  int64_t first_task(int64_t chunk) const {
    const int64_t chunks = workers * chunks_per_worker;
    return tasks / chunks * chunk + tasks % chunks * chunk / chunks;
  }

  void run_chunk(int64_t chunk, int64_t worker) const {
    kernel(arguments, first_task(chunk), first_task(chunk + 1), scratch + worker * scratch_stride);
  }

  void work(int64_t worker) const {
    if (chunks_per_worker == 1) return run_chunk(worker, worker);
    for (int64_t step = 0; step < workers; ++step) {
      const int64_t owner = (worker + step) % workers;
      std::atomic<int64_t>& cursor = cursors[owner].next_chunk;
      while (cursor.load(std::memory_order_relaxed) < chunks_per_worker) {
        const int64_t chunk = cursor.fetch_add(1, std::memory_order_relaxed);
        if (chunk < chunks_per_worker) run_chunk(owner * chunks_per_worker + chunk, worker);
      }
    }
  }
};

// pthreadpool orders the fork and the join where the thread sanitizer does not look.
void fork_and_join(pthreadpool_t pool, Job& job) {
  const pthreadpool_task_1d_t work = [](void* forked, size_t worker) {
    Job& job = *static_cast<Job*>(forked);
    sanitizers::acquire(&job);
    job.work(worker);
    work_ended = Clock::now();
    sanitizers::release(&job.workers);
  };
  sanitizers::release(&job);
  pthreadpool_parallelize_1d(pool, work, &job, job.workers, /*flags=*/0);
  sanitizers::acquire(&job.workers);
}

class Pool {
 public:
  // Does nothing and returns false if the pool is in use, by another caller or by a kernel around
  // this one.
  bool try_run(Job job, int64_t threads) {
    if (!try_take(threads)) return false;
    job.cursors = cursors_.data();
    if (job.chunks_per_worker > 1) {
      for (int64_t i = 0; i < job.workers; ++i) cursors_[i].next_chunk.store(0, std::memory_order_relaxed);
    }
    const Clock::time_point start = work_ended = Clock::now();
    if (start < rests_until_) {
      for (int64_t worker = 0; worker < job.workers; ++worker) job.work(worker);
    } else {
      fork_and_join(pool_, job);
      rest_if_stalled(start);
    }
    busy_.store(false, std::memory_order_release);
    return true;
  }

  void start(int64_t threads) {
    if (try_take(threads)) busy_.store(false, std::memory_order_release);
  }

  // A child process has none of its parent's threads.
  void forget_threads() {
    pool_ = nullptr;
    threads_ = 0;
    busy_.store(false);
  }

 private:
  bool try_take(int64_t threads) {
    if (busy_.load(std::memory_order_relaxed) || busy_.exchange(true, std::memory_order_acquire))
      return false;
    if (threads != threads_) restart(threads);
    return true;
  }

  void restart(int64_t threads);

  // A join waits for every worker, even one whose core another process holds for a whole time slice. After
  // two such joins close together, kernels run on the caller alone for a while.
  void rest_if_stalled(Clock::time_point start) {
    const Clock::time_point now = Clock::now();
    const Clock::duration waited = now - work_ended;
    if (waited < kShortestStall || waited < 2 * (work_ended - start)) return;
    const Clock::duration rest = std::min<Clock::duration>(kRestPerStall * waited, kLongestRest);
    if (now < std::max(last_stall_, rests_until_) + rest) rests_until_ = now + rest;
    last_stall_ = now;
  }

  Clock::time_point last_stall_;
  Clock::time_point rests_until_;

  std::atomic<bool> busy_ = false;
  pthreadpool_t pool_ = nullptr;
  int64_t threads_ = 0;
  std::array<Cursor, kMaxThreads> cursors_{};
};

constinit Pool pool;

void Pool::restart(int64_t threads) {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { pool.forget_threads(); });
  pthreadpool_destroy(pool_);
  // The caller is one of the pool's threads, so this asks for one to spare. A smaller pool runs the same
  // shares, and leaves the program half of what is scarce.
  const int64_t startable = startable_threads(threads);
  pool_ = pthreadpool_create(startable == threads ? threads : std::max<int64_t>(startable / 2, 1));
  threads_ = threads;
}

}  // namespace

int thread_count() { return configured_threads().load(std::memory_order_relaxed); }

void set_thread_count(int count) { configured_threads().store(std::clamp(count, 1, kMaxThreads)); }

void start_threads() {
  if (thread_count() > 1) pool.start(thread_count());
}

void lazuli_parallel_for(Call* call, KernelFunction kernel, const void* arguments, int64_t tasks,
                         int64_t cycles) {
  if (tasks <= 0) return;
  const int64_t workers = std::min({call->threads, tasks, cycles / kMinCyclesPerWorker});
  if (workers > 1) {
    const int64_t worthwhile_chunks = std::min(tasks, cycles / kMinCyclesPerChunk) / workers;
    const Job job{.kernel = kernel,
                  .arguments = arguments,
                  .scratch = call->scratch,
                  .scratch_stride = call->scratch_stride,
                  .tasks = tasks,
                  .workers = workers,
                  .chunks_per_worker = std::clamp<int64_t>(worthwhile_chunks, 1, kMaxChunksPerWorker)};
    if (pool.try_run(job, call->threads)) return;
  }
  kernel(arguments, 0, tasks, call->scratch);
}

}  // namespace lazuli
