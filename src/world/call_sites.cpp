#include "world/call_sites.hpp"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

namespace tutti::world {
namespace {

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Demangled, and without its parameters or the suffix of a compiler's clone.
std::string function_name(std::string symbol) {
  symbol = symbol.substr(0, symbol.find_first_of(".@", 1));
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return symbol;
  std::string name = demangled.get();
  int depth = 0;
  for (std::size_t at = name.rfind(')'); at < name.size(); --at) {
    depth += name[at] == ')' ? 1 : name[at] == '(' ? -1 : 0;
    if (depth == 0) return name.substr(0, at);
  }
  return name;
}

// Separate debug files are found by build ID on this machine. The standard callback would also ask servers.
constexpr Dwfl_Callbacks local_files{.find_debuginfo = dwfl_build_id_find_debuginfo,
                                     .section_address = dwfl_offline_section_address};

}  // namespace

class Symbolizer::Module {
 public:
  explicit Module(const std::string& path)
      : name_(file_name(path)),
        session_(dwfl_begin(&local_files), dwfl_end),
        module_(dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true)) {
    dwfl_report_end(session_.get(), nullptr, nullptr);
  }

  const std::string& describe(std::uint64_t offset) {
    const auto [known, is_new] = places_.try_emplace(offset);
    if (!is_new) return known->second;
    const Dwarf_Addr call = offset - 1;  // the next instruction may belong to another line
    std::optional<std::string> place = line_at(call);
    if (!place) place = function_at(call);
    return known->second = place.value_or(fmt::format("{}+{:#x}", name_, offset));
  }

 private:
  struct Function {
    Dwarf_Addr start;
    std::uint64_t size;
    const char* name;
  };

  // It asks each compilation unit, since Clang writes no index of addresses.
  std::optional<std::string> line_at(Dwarf_Addr address) const {
    Dwarf_Addr bias = 0;
    for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr;) {
      if (dwarf_haspc(unit, address - bias) != 1) continue;
      Dwarf_Line* const line = dwarf_getsrc_die(unit, address - bias);
      const char* const file = dwarf_linesrc(line, nullptr, nullptr);
      int number = 0;
      if (file != nullptr && dwarf_lineno(line, &number) == 0 && number > 0)
        return fmt::format("{}:{}", file_name(file), number);
    }
    return std::nullopt;
  }

  // libdw's own search would read all the symbols for each address.
  std::optional<std::string> function_at(Dwarf_Addr address) {
    if (!functions_) functions_ = list_functions();
    const auto found = std::ranges::find_if(*functions_, [&](const Function& f) { return address - f.start < f.size; });
    return found != functions_->end() ? std::optional(function_name(found->name)) : std::nullopt;
  }

  // The global ones come first, and so win over local aliases.
  std::vector<Function> list_functions() const {
    std::vector<Function> functions;
    for (int index = dwfl_module_getsymtab(module_); --index > 0;) {
      GElf_Sym symbol{};
      GElf_Addr start = 0;
      const char* const name = dwfl_module_getsym_info(module_, index, &symbol, &start, nullptr, nullptr, nullptr);
      if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
        functions.push_back({start, symbol.st_size, name});
    }
    return functions;
  }

  std::string name_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
  Dwfl_Module* module_;  // null if the file cannot be read, which libdw's functions accept
  std::optional<std::vector<Function>> functions_;
  std::map<std::uint64_t, std::string> places_;
};

Symbolizer::Symbolizer() = default;
Symbolizer::~Symbolizer() = default;

const std::string& Symbolizer::describe(const std::string& path, std::uint64_t offset) {
  std::unique_ptr<Module>& module = modules_[path];
  if (!module) module = std::make_unique<Module>(path);
  return module->describe(offset);
}

const CallSite& CallSites::add(std::string_view payload, std::uint64_t offset) {
  if (const auto known = sites_.find(std::tuple(offset, payload)); known != sites_.end()) return known->second;
  const std::string_view function = payload.substr(0, payload.find('\0'));
  CallSite site{static_cast<std::uint32_t>(sites_.size()), std::string(function),
                std::string(payload.substr(std::min(function.size() + 1, payload.size()))), offset, &symbolizer_};
  return sites_.emplace(std::tuple(offset, payload), std::move(site)).first->second;
}

}  // namespace tutti::world
