/* The C interface of Lazuli's runtime. The header of each exported model holds a copy of it. */
#ifndef LAZULI_RUNTIME_MODEL_H
#define LAZULI_RUNTIME_MODEL_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using): this is C. */
typedef struct LazuliModel LazuliModel;

typedef enum LazuliStatus {
  kLazuliOk = 0,
  kLazuliBadSize = 1,     /* A size is outside its bounds, or the sizes do not fit together. */
  kLazuliBadIndex = 2,    /* An index in the data is out of range, or another check of the data failed. */
  kLazuliBadBuffer = 3,   /* A buffer is null, misaligned or overlaps a written one, or scratch is short. */
  kLazuliUnsupported = 4, /* This CPU lacks the model's instructions, or this runtime is too old for it. */
  kLazuliOutOfMemory = 5  /* Only in a call without scratch. */
} LazuliStatus;

/* What one call at a time uses. Start it as {0}. */
typedef struct LazuliContext {
  void* scratch; /* Any memory of scratch_bytes. If it is null, each call allocates its own. */
  int64_t scratch_bytes;
  char error[256]; /* Says why the last call failed, or is empty. */
} LazuliContext;
/* NOLINTEND(modernize-use-using) */

/* `sizes` and `buffers` are in the order of the parameters of the model's own run function. `context` may be
 * null. Any number of threads may run a model at once. */
LazuliStatus lazuli_run(const LazuliModel* model, LazuliContext* context, const int64_t* sizes,
                        void* const* buffers);

/* The scratch that a run at these sizes needs, or -1 if they or the CPU would make it fail. It also starts
 * the threads that the model uses, so that no run has to allocate. */
int64_t lazuli_scratch_bytes(const LazuliModel* model, const int64_t* sizes);

/* The elements of buffer number `buffer` at these sizes, or -1 if a run would refuse them. */
int64_t lazuli_element_count(const LazuliModel* model, const int64_t* sizes, int64_t buffer);

/* Overrides LAZULI_THREADS. Scratch grows with the count, so call this first. */
void lazuli_set_thread_count(int count);

#ifdef __cplusplus
}
#endif

#endif
