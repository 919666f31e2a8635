/* Stands for pthreadpool, whose arm64 package a machine can install only by adding that architecture to dpkg.
 * It runs the workers' shares one after another. */
#include <pthreadpool.h>

pthreadpool_t pthreadpool_create(size_t threads) { return NULL; }

void pthreadpool_destroy(pthreadpool_t pool) {}

void pthreadpool_parallelize_1d(pthreadpool_t pool, pthreadpool_task_1d_t task, void* context, size_t count,
                                uint32_t flags) {
  for (size_t i = 0; i < count; ++i) task(context, i);
}
