// On the include path only when building for a glibc before 2.34. Adds what that lacks.
#pragma once

#include_next <unistd.h>

#ifdef __cplusplus
#include <sys/syscall.h>

#if !__GLIBC_PREREQ(2, 30)
static inline pid_t gettid() { return static_cast<pid_t>(syscall(SYS_gettid)); }
#endif

// The glibc that the program then runs on may have it.
extern "C" [[gnu::weak, gnu::visibility("default")]] pid_t _Fork() noexcept;
#define _Fork() (_Fork != nullptr ? _Fork() : fork())
#endif
