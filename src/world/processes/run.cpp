#include "world/processes/run.hpp"

#include "support/parallel.hpp"
#include "world/processes/processes.hpp"

namespace tutti::world {

void run_program(const Program& program, World& world, bool measures_computation) {
  check_process_limits(world.processes());
  const int cores = usable_cores();
  Mailboxes mailboxes(world, measures_computation, cores);
  Processes processes(program, mailboxes, cores);
  run_engine(world, mailboxes, processes, cores);
  processes.wait_for_exits();
}

}  // namespace tutti::world
