#pragma once

namespace tutti {

// Has the main thread's next few dozen MiB of allocations made from huge pages, where the kernel offers them. Page
// faults are otherwise a fifth of the time of a small simulation. It changes malloc for the whole process; call it
// once.
void allocate_from_huge_pages();

}  // namespace tutti
