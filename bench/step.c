// Times the steps of the model that was exported as m.c, with a reading of its
// outputs after each. Prints the seconds for one.

#include <stdio.h>
#include <time.h>

#include "m.h"

int main(void) {
  static double run[M_MEMORY], inputs[M_INPUTS + 1], outputs[M_OUTPUTS];
  long steps = 0;
  const clock_t start = clock();
  while (clock() - start < CLOCKS_PER_SEC / 2) {
    m_reset(run);
    for (int i = 0; i < 100; ++i, ++steps) {
      if (m_step(run, inputs) != M_OK) return 1;
      m_read(run, outputs);
    }
  }
  printf("%g\n", (double)(clock() - start) / CLOCKS_PER_SEC / (double)steps);
  return 0;
}
