/* SMPI's annotations, which `tutti cc` and `tutti c++` declare in every file. See docs/large-programs.md. */
#if !defined(TUTTI_SMPI_ANNOTATIONS_H) && !defined(__ASSEMBLER__)
#define TUTTI_SMPI_ANNOTATIONS_H

/* No header of the C library, as the program may have yet to define _GNU_SOURCE or the like. */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void smpi_execute_flops(double flops);
void smpi_execute_flops_benched(double flops);
void smpi_execute(double seconds);
void smpi_execute_benched(double seconds);
void smpi_bench_end(void);
void smpi_bench_begin(void);

/* The rest serves the macros. */

/* One visit to a sampled loop. */
struct tutti_sample {
  void* timing;
  long skipped;
  int skips_the_rest;
  int is_over;
};
struct tutti_sample tutti_sample_begin(const char* site, const char* tag, int is_global, long turns, double error);
int tutti_sample_runs_turn(struct tutti_sample* sample);
void tutti_sample_end(struct tutti_sample* sample);
int tutti_skips_blocks(void);

void* tutti_shared_malloc(size_t size);
void* tutti_partial_shared_malloc(size_t size, const size_t* offsets, int ranges);
void tutti_shared_free(void* memory);

int tutti_has_result(const char* function, const char* key);
void* tutti_result(const char* function, const char* key);
void* tutti_keep_result(const char* function, const char* key, void* result);

#ifdef __cplusplus
}
#endif

/* clang-format off */
#define TUTTI_TEXT_OF(token) #token
#define TUTTI_SITE(line) __FILE__ ":" TUTTI_TEXT_OF(line)
#define TUTTI_SAMPLE(init, test, step, turns, error, tag, is_global)                                         \
  for (struct tutti_sample tutti_visit __attribute__((cleanup(tutti_sample_end))) =                          \
           tutti_sample_begin(TUTTI_SITE(__LINE__), tag, is_global, turns, error);                           \
       !tutti_visit.is_over; tutti_visit.is_over = 1)                                                        \
    for (init; test; step)                                                                                   \
      if (tutti_visit.skips_the_rest || !tutti_sample_runs_turn(&tutti_visit)) ++tutti_visit.skipped; else

#define SMPI_SAMPLE_LOCAL(init, test, step, turns, error) TUTTI_SAMPLE(init, test, step, turns, error, "", 0)
#define SMPI_SAMPLE_GLOBAL(init, test, step, turns, error) TUTTI_SAMPLE(init, test, step, turns, error, "", 1)
#define SMPI_SAMPLE_LOCAL_TAG(init, test, step, turns, error, tag) TUTTI_SAMPLE(init, test, step, turns, error, tag, 0)
#define SMPI_SAMPLE_GLOBAL_TAG(init, test, step, turns, error, tag) TUTTI_SAMPLE(init, test, step, turns, error, tag, 1)
#define SMPI_SAMPLE_FLOPS(flops) if (tutti_skips_blocks()) smpi_execute_flops(flops); else
#define SMPI_SAMPLE_DELAY(seconds) if (tutti_skips_blocks()) smpi_execute(seconds); else

#define SMPI_SHARED_MALLOC(size) tutti_shared_malloc(size)
#define SMPI_PARTIAL_SHARED_MALLOC(size, offsets, ranges) tutti_partial_shared_malloc(size, offsets, ranges)
#define SMPI_SHARED_FREE(memory) tutti_shared_free(memory)
#define SMPI_SHARED_CALL(function, key, ...)                        \
  (tutti_has_result(#function, key) ? tutti_result(#function, key)  \
                                    : tutti_keep_result(#function, key, (void*)function(__VA_ARGS__)))
/* clang-format on */

#endif
