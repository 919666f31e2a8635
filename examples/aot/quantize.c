/* Runs palette.lz, which was compiled when this program was built. The process has no compiler in it.
 * usage: quantize [CALLS], to time that many calls on a larger image as well. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "palette.h"

enum { kImagePixels = 512 * 512 };

static uint8_t image[kImagePixels * PALETTE_IN_PIXELS_DIM1];
static int32_t image_colours[kImagePixels];

static double now_in_microseconds(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return 1e6 * (double)time.tv_sec + 1e-3 * (double)time.tv_nsec;
}

static LazuliStatus print_colours(LazuliContext* context) {
  const uint8_t pixels[] = {40, 100, 150, 250, 250, 250, 200, 50, 42};
  int32_t nearest[3];
  float error = 0;
  const LazuliStatus status = palette_run(context, 3, pixels, nearest, &error);
  if (status != kLazuliOk) return status;
  printf("colours %d %d %d, mean squared error %.2f\n", nearest[0], nearest[1], nearest[2], error);
  return kLazuliOk;
}

static LazuliStatus time_calls(LazuliContext* context, long calls) {
  for (size_t i = 0; i < sizeof(image); ++i) image[i] = (uint8_t)(i * 37 + i / 1000);
  float error = 0;
  LazuliStatus status = kLazuliOk;
  const double start = now_in_microseconds();
  for (long call = 0; call < calls && status == kLazuliOk; ++call)
    status = palette_run(context, kImagePixels, image, image_colours, &error);
  const double each = (now_in_microseconds() - start) / (double)calls;
  printf("%d pixels, mean squared error %.0f, %.1f us a call\n", kImagePixels, error, each);
  return status;
}

int main(int argc, char** argv) {
  const long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
  LazuliContext context = {0};
  LazuliStatus status = print_colours(&context);
  if (status == kLazuliOk && calls > 0) {
    /* With scratch of its own, a call allocates nothing. */
    context.scratch_bytes = palette_scratch_bytes(kImagePixels);
    context.scratch = malloc((size_t)context.scratch_bytes);
    status = time_calls(&context, calls);
    free(context.scratch);
  }
  if (status != kLazuliOk) fprintf(stderr, "%s\n", context.error);
  return status == kLazuliOk ? EXIT_SUCCESS : EXIT_FAILURE;
}
