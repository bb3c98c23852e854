#include "rank/client/site_finder.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <memory>

#include "rank/client/loaded_libraries.hpp"

namespace tutti::client {
namespace {

struct LoadedModule {
  const char* name = nullptr;  // empty for the executable, and null if the address is in none
  std::uintptr_t base = 0;
};

// dladdr would also search the module's symbols, one by one.
LoadedModule module_of(const void* address) {
  struct Search {
    std::uintptr_t address;
    LoadedModule found;
  } search{reinterpret_cast<std::uintptr_t>(address)};
  const auto visit = [](dl_phdr_info* module, std::size_t /*size*/, void* state) {
    Search& search = *static_cast<Search*>(state);
    const auto holds = [&](const ElfW(Phdr) & segment) {
      return segment.p_type == PT_LOAD && search.address - module->dlpi_addr - segment.p_vaddr < segment.p_memsz;
    };
    if (std::ranges::none_of(std::span(module->dlpi_phdr, module->dlpi_phnum), holds)) return 0;
    search.found = {module->dlpi_name, module->dlpi_addr};
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

// A binding, this library, or a tool that defines the MPI function itself.
bool is_wrapper(const char* call, const void* address, const LoadedModule& module) {
  void* const definition = dlsym(RTLD_DEFAULT, call);
  if (*module.name == '\0') return _Unwind_FindEnclosingFunction(const_cast<void*>(address)) == definition;
  const auto holds = [&](const void* code) { return module_of(code).name == module.name; };
  const std::string_view name = file_name_of(module.name);
  const bool is_binding =
      name.starts_with("libmpi") && std::ranges::any_of(std::array{"fort", "cxx", "usempi"},
                                                        [&](const char* part) { return name.find(part) != name.npos; });
  return is_binding || holds(definition) || is_in_own_library(address);
}

// The part of Python's C API that gives the current line, as of Python 3.9.
struct PythonApi {
  template <typename Function>
  Function* find(const char* name) {
    void* const address = dlsym(RTLD_DEFAULT, name);
    is_whole = is_whole && address != nullptr;
    return reinterpret_cast<Function*>(address);
  }

  bool is_whole = true;
  int (*is_initialized)() = find<int()>("Py_IsInitialized");
  int (*holds_gil)() = find<int()>("PyGILState_Check");
  int (*take_gil)() = find<int()>("PyGILState_Ensure");
  void (*release_gil)(int) = find<void(int)>("PyGILState_Release");
  void* (*interpreter)() = find<void*()>("PyInterpreterState_Main");
  void* (*first_thread)(void*) = find<void*(void*)>("PyInterpreterState_ThreadHead");
  void* (*next_thread)(void*) = find<void*(void*)>("PyThreadState_Next");
  void* (*this_thread)() = find<void*()>("PyGILState_GetThisThreadState");
  void* (*frame)() = find<void*()>("PyEval_GetFrame");
  int (*line_of)(void*) = find<int(void*)>("PyFrame_GetLineNumber");
  void* (*code_of)(void*) = find<void*(void*)>("PyFrame_GetCode");
  void* (*attribute)(void*, const char*) = find<void*(void*, const char*)>("PyObject_GetAttrString");
  void* (*encode_path)(void*) = find<void*(void*)>("PyUnicode_EncodeFSDefault");
  char* (*bytes_of)(void*) = find<char*(void*)>("PyBytes_AsString");
  void (*release)(void*) = find<void(void*)>("Py_DecRef");

  bool is_only_thread() const {
    return first_thread(interpreter()) == this_thread() && next_thread(this_thread()) == nullptr;
  }

  std::string file_of(void* code) const {
    void* const name = attribute(code, "co_filename");
    void* const encoded = name != nullptr ? encode_path(name) : nullptr;
    std::string file(encoded != nullptr ? file_name_of(bytes_of(encoded)) : "?");
    release(encoded);
    release(name);
    return file;
  }
};

}  // namespace

protocol::Site SiteFinder::find(const char* call, const void* returns_to) {
  if (returns_to == nullptr) return {};
  const Code* code = &code_at(call, returns_to);
  if (code->owner == Owner::wrapper) code = &first_caller_outside_wrappers(call, *code);
  const char* const line = code->owner == Owner::mpi4py ? python_line() : nullptr;
  return line != nullptr ? protocol::Site{line} : code->site;
}

auto SiteFinder::code_at(const char* call, const void* address) -> const Code& {
  const auto [known, is_new] = code_.try_emplace(address);
  const LoadedModule module = is_new ? module_of(address) : LoadedModule();
  if (module.name == nullptr) return known->second;
  const auto [path, is_new_module] = paths_.try_emplace(module.name, module.name);
  if (is_new_module) {
    const std::unique_ptr<char, decltype(&std::free)> absolute(
        realpath(*module.name == '\0' ? "/proc/self/exe" : module.name, nullptr), std::free);
    if (absolute) path->second = absolute.get();
  }
  const Owner owner = path->first.find("/mpi4py/") != std::string::npos ? Owner::mpi4py
                      : is_wrapper(call, address, module)               ? Owner::wrapper
                                                                        : Owner::program;
  return known->second = {{path->second.c_str(), reinterpret_cast<std::uintptr_t>(address) - module.base}, owner};
}

auto SiteFinder::first_caller_outside_wrappers(const char* call, const Code& innermost) -> const Code& {
  struct Search {
    SiteFinder& finder;
    const char* call;
    const Code* found;
  } search{*this, call, &innermost};
  const auto visit = [](_Unwind_Context* frame, void* state) {
    Search& search = *static_cast<Search*>(state);
    const Code& code = search.finder.code_at(search.call, reinterpret_cast<const void*>(_Unwind_GetIP(frame)));
    if (code.owner == Owner::wrapper) return _URC_NO_REASON;
    search.found = &code;
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &search);
  return *search.found;
}

// mpi4py has usually released the GIL. Taking it back could deadlock with a thread that holds it and waits to call MPI.
const char* SiteFinder::python_line() {
  static const PythonApi python;
  if (!python.is_whole || python.is_initialized() == 0 || python.this_thread() == nullptr) return nullptr;
  if (wants_threads_ && python.holds_gil() == 0 && !python.is_only_thread()) return nullptr;
  const int gil = python.take_gil();
  const char* text = nullptr;
  if (void* const frame = python.frame()) {
    void* const code = python.code_of(frame);
    const int line = python.line_of(frame);
    const auto [known, is_new] = python_lines_.try_emplace({code, line});
    // A new entry keeps its reference, so that no other code gets the same address.
    if (is_new) known->second = python.file_of(code) + ':' + std::to_string(line);
    if (!is_new) python.release(code);
    text = known->second.c_str();
  }
  python.release_gil(gil);
  return text;
}

}  // namespace tutti::client
