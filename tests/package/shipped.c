#include <stdio.h>

#include "scale.h"

int main(void) {
  const float x[] = {1, 2, 3};
  const float factors[] = {10, 20, 30};
  float y[SCALE_OUT_0_ELEMENTS];
  LazuliContext context = {0};
  if (scale_run(&context, x, factors, y) != kLazuliOk) {
    fprintf(stderr, "%s\n", context.error);
    return 1;
  }
  return y[2] == 90 ? 0 : 1;
}
