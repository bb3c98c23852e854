#pragma once

// Readies a process to be forked thousands of times. Page faults are most of what a short-lived rank costs.
// All of it is only a matter of speed, so what the kernel refuses is left undone.
namespace tutti::client {

// Has each fork copy the page tables of the code that every rank runs, which the kernel would leave to be faulted in.
void share_page_tables();

}  // namespace tutti::client
