// The runtime and the library of calls each have a copy of the unwinder, and an exception may pass from one to the
// other. A copy sets up its tables only when it first walks the stack itself.
#include <stddef.h>
#include <unwind.h>

static _Unwind_Reason_Code stop(struct _Unwind_Context* frame, void* state) {
  (void)frame, (void)state;
  return _URC_END_OF_STACK;
}

__attribute__((constructor)) static void set_up_unwinder(void) { _Unwind_Backtrace(stop, NULL); }
