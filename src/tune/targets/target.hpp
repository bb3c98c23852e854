#pragma once

#include <map>
#include <memory>
#include <span>

#include "tune/outcome.hpp"

namespace tutti::tune {

// What the user vouches for, which lets a vendor's rules do what would break other programs.
struct Promises {
  bool commutative = false;  // every reduction commutes
  bool same_types = false;   // all ranks of a call pass the same datatype and count, also where MPI ignores them
};

struct Export {
  std::string file;
  std::map<std::string, std::string> companions;  // further files, by their paths
  std::string usage;                              // a shell command that makes the library obey the file
  std::vector<std::string> notes;
};

struct ExportSettings {
  std::string path;
  std::string description;  // one line
  std::string command;      // that made the file
  bool everywhere = false;  // the rules also cover the rank counts and layouts that were not tuned

  // Beside the file, unless that is a device.
  std::string companion_path(std::string_view suffix) const {
    return path.starts_with("/dev/") && !path.starts_with("/dev/shm/") ? path : path + std::string(suffix);
  }
};

// Who is to obey the tuner: which algorithms it has, and how it is told.
class Target {
 public:
  virtual ~Target() = default;

  // The selector that models it, or nothing for Tutti.
  virtual std::string library() const = 0;
  // Those that it can be told to use without ever making a correct program wrong. By default all of the library's.
  std::vector<Choice> algorithms(Collective collective) const;
  // Why it must not be told to use this; empty if it may.
  std::string objection(const Choice& choice) const;

  virtual bool can_set(const Choice& /*choice*/, std::string_view /*parameter*/) const { return false; }
  virtual bool chooses_by_size(Collective collective) const;
  virtual bool can_keep_default_at_some_sizes() const { return true; }
  // Whether the usage is complete without the file.
  virtual bool works_without_file() const { return false; }
  virtual Export write(std::span<const Outcome> outcomes, const ExportSettings& settings) const = 0;

 private:
  virtual std::string danger_of(const Choice& /*choice*/) const { return ""; }
};

// `tutti`, or a selector of a vendor that has an exporter. Throws InputError.
std::unique_ptr<Target> make_target(const std::string& name, Promises promises);

std::unique_ptr<Target> tutti_target();
std::unique_ptr<Target> openmpi_target(Promises promises);
std::unique_ptr<Target> mpich_target(Promises promises);
std::unique_ptr<Target> mvapich_target(Promises promises);
std::unique_ptr<Target> mvapich2_target(Promises promises);
std::unique_ptr<Target> intel_target(Promises promises);

// One word for a POSIX shell.
std::string shell_word(std::string_view text);

}  // namespace tutti::tune
