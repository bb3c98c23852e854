#include "cli/team_option.hpp"

#include <fstream>

#include "native/driver/launcher.hpp"
#include "support/error.hpp"

namespace tutti::cli {

void TeamOption::add_to(CLI::App& command) {
  command.add_option("--mpi-library", library_, "Under mpirun, the MPI library to load; default: the launcher's own")
      ->type_name("FILE");
}

Team& TeamOption::join() const {
  Team& team = native::join_team(library_);
  std::ifstream words("/proc/self/cmdline");
  std::string arguments;
  std::getline(words, arguments, '\0');
  arguments.assign(std::istreambuf_iterator<char>(words), {});
  const std::vector<std::string> all = team.exchange(arguments);
  if (std::ranges::count(all, arguments) != std::ssize(all)) {
    team.disband();
    throw InputError("the processes of a job divide one command among them, so give them all the same arguments");
  }
  return team;
}

}  // namespace tutti::cli
