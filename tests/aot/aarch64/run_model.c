/* usage: run_model LIBRARY SIZES [BUFFER...]
 * Runs any exported library on files of raw bytes, which it changes in place. It exits with the call's
 * status. */
#include <dlfcn.h>
#include <fcntl.h>
#include <lazuli/runtime/model.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kCannotLoad = 100 };

/* Null for an empty file. */
static void* map_file(const char* path) {
  const int file = open(path, O_RDWR);
  void* const memory = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return memory != MAP_FAILED ? memory : NULL;
}

int main(int argc, char** argv) {
  void* const library = dlopen(argv[1], RTLD_NOW);
  if (library == NULL) {
    fprintf(stderr, "%s", dlerror());
    return kCannotLoad;
  }
  void* buffers[argc];
  for (int i = 3; i < argc; ++i) buffers[i - 3] = map_file(argv[i]);
  LazuliContext context = {0};
  const LazuliStatus status =
      lazuli_run(dlsym(library, "lazuli_model"), &context, map_file(argv[2]), buffers);
  fprintf(stderr, "%s", context.error);
  return status;
}
