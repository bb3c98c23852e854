// What the annotations do under a real launcher, where the program's results count: all its code runs, on memory of its
// own. Under `tutti run` the preloaded runtime defines these names first.
#include <smpi/annotations.h>
#include <stdlib.h>

// NOLINTBEGIN(misc-unused-parameters): C before 2023 cannot leave a parameter unnamed
void smpi_execute_flops(double flops) {}
void smpi_execute_flops_benched(double flops) {}
void smpi_execute(double seconds) {}
void smpi_execute_benched(double seconds) {}
void smpi_bench_end(void) {}
void smpi_bench_begin(void) {}

struct tutti_sample tutti_sample_begin(const char* site, const char* tag, int is_global, long turns, double error) {
  return (struct tutti_sample){NULL};
}
int tutti_sample_runs_turn(struct tutti_sample* sample) { return 1; }
void tutti_sample_end(struct tutti_sample* sample) {}
int tutti_skips_blocks(void) { return 0; }

void* tutti_shared_malloc(size_t size) { return malloc(size); }
void* tutti_partial_shared_malloc(size_t size, const size_t* offsets, int ranges) { return malloc(size); }
void tutti_shared_free(void* memory) { free(memory); }
// NOLINTEND(misc-unused-parameters)
