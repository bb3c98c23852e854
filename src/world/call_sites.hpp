#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>

namespace tutti::world {

// Names places in machine code. It reads each file's symbols and debug information when first asked about it.
class Symbolizer {
 public:
  Symbolizer();
  ~Symbolizer();

  // The call that returns to `offset` in that executable or library: FILE:LINE, or else the function, or else
  // LIBRARY+OFFSET.
  const std::string& describe(const std::string& path, std::uint64_t offset);

 private:
  class Module;
  std::map<std::string, std::unique_ptr<Module>> modules_;
};

// An MPI function, as called from one place in the program.
struct CallSite {
  std::uint32_t number;  // dense over the run
  std::string function;
  std::string text;      // or the path of a module, if there is an offset
  std::uint64_t offset;  // as in protocol::Site
  Symbolizer* symbolizer;

  // Empty if it is not known.
  std::string_view place() const { return offset == 0 ? text : symbolizer->describe(text, offset); }
};

// Those of all processes, each once.
class CallSites {
 public:
  // From a command of Kind::name_call.
  const CallSite& add(std::string_view payload, std::uint64_t offset);

 private:
  Symbolizer symbolizer_;
  std::map<std::tuple<std::uint64_t, std::string>, CallSite, std::less<>> sites_;
};

}  // namespace tutti::world
