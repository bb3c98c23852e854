// Stands in for the header of glibc 2.32.
#pragma once

// The glibc that the program then runs on may have it.
extern "C" [[gnu::weak, gnu::visibility("default")]] char __libc_single_threaded;

inline char is_known_to_be_single_threaded() {
  if (&__libc_single_threaded != nullptr) return __libc_single_threaded;
  int has_had_threads = 1;
#ifdef __x86_64__
  asm volatile("movl %%fs:0x18, %0"
               : "=r"(has_had_threads));  // the older releases' flag, in the thread's control block
#endif
  return static_cast<char>(has_had_threads == 0);
}

#define __libc_single_threaded is_known_to_be_single_threaded()
