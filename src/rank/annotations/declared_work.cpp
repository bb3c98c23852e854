// The annotations that say how long computation takes.
#include <fmt/core.h>
#include <smpi/annotations.h>

#include <cmath>

#include "rank/client/launch.hpp"
#include "rank/clock/clock.hpp"
#include "rank/fold/shared_state.hpp"

namespace tutti::annotations {
namespace {

// Outside MPI_Init and MPI_Finalize there is no simulated time.
void in_simulation(const char* call, const auto& use) {
  if (rank::init_state() != rank::InitState::running) return;
  const rank::ClientUse client(call);
  use();
}

void declare_work(const char* call, double amount, Seconds (*duration_of)(double)) {
  in_simulation(call, [&] {
    if (!std::isfinite(amount) || amount < 0) client::abort(1, fmt::format("{}: {} is not an amount", call, amount));
    client::compute_for(duration_of(amount));
  });
}

Seconds duration_of_flops(double flops) {
  const protocol::FoldingState* const state = fold::shared_state().state;
  if (state == nullptr) client::abort(1, "the program closed a file that joins it to `tutti run`");
  return flops / state->settings.flops_per_cpu_second * client::seconds_per_cpu_second();
}

Seconds duration_of_cpu_time(Seconds seconds) {
  return seconds < client::launch().header->config.shortest_burst ? 0 : seconds * client::seconds_per_cpu_second();
}

}  // namespace
}  // namespace tutti::annotations

// The computation so far is always charged first, so the two forms are the same.
void smpi_execute_flops(double flops) {
  tutti::annotations::declare_work("smpi_execute_flops", flops, tutti::annotations::duration_of_flops);
}
void smpi_execute_flops_benched(double flops) { smpi_execute_flops(flops); }

void smpi_execute(double seconds) {
  tutti::annotations::declare_work("smpi_execute", seconds, tutti::annotations::duration_of_cpu_time);
}
void smpi_execute_benched(double seconds) {
  tutti::annotations::declare_work("smpi_execute_benched", seconds, [](double simulated) { return simulated; });
}

void smpi_bench_end() {
  tutti::annotations::in_simulation("smpi_bench_end", [] { tutti::client::charge_cpu_time(false); });
}
void smpi_bench_begin() {
  tutti::annotations::in_simulation("smpi_bench_begin", [] { tutti::client::charge_cpu_time(true); });
}

int tutti_skips_blocks() { return 1; }
