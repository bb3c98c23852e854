#pragma once

// A loop that waits for a window's memory without calling MPI would never let simulated time pass. So a timer samples
// the thread's registers, and makes a loop that gets nowhere wait for the engine. See "Spinning" in docs/one-sided.md.
namespace tutti::rank {

// For each window, from when it is made until it is freed. The thread that is sampled is the one that made the first.
void start_sampling_spins();
void stop_sampling_spins();

}  // namespace tutti::rank
