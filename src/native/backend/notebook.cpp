#include "native/backend/notebook.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <numeric>

#include "learn/learned_file.hpp"
#include "native/backend/own_folder.hpp"
#include "support/carried_files.hpp"

namespace tutti::native {
namespace {

// In the same folder, which a base is relative to.
std::string name_of_first_text(const std::string& path) { return path + " as the job began"; }

Layers rules_from_first_rank(const std::string& path, SelectorSettings settings) {
  std::string text = rank_in(MPI_COMM_WORLD) == 0 ? learn::read_learned_file(path) : "";
  auto length = static_cast<int>(text.size());
  check_mpi(PMPI_Bcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD));
  text.resize(to_size(length));
  check_mpi(PMPI_Bcast(text.data(), length, MPI_CHAR, 0, MPI_COMM_WORLD));
  settings.selector = name_of_first_text(path);
  carry_file(settings.selector, text);
  return load_rules(settings);
}

std::vector<std::string> short_list_from_model(const ShortListRequest& request) {
  void* module = dlopen((own_folder() / short_list_module).c_str(), RTLD_NOW);
  if (module == nullptr) throw std::runtime_error(dlerror());
  std::vector<std::string> specs;
  reinterpret_cast<decltype(&tutti_short_list)>(dlsym(module, "tutti_short_list"))(request, specs);
  return specs;
}

}  // namespace

Notebook::Notebook(std::string path, SelectorSettings settings)
    : path_(std::move(path)), selector_(rules_from_first_rank(path_, std::move(settings)), true) {}

bool Notebook::leaves_open(const Shape& shape) const {
  for (const RuleSet& layer : selector_.layers()) {
    if (has_rule_for(layer, shape)) return false;
    if (layer.name == name_of_first_text(path_)) break;
  }
  return true;
}

std::vector<std::string> Notebook::challengers_for(const ShortListRequest& request) noexcept {
  try {
    const std::lock_guard lock(mutex_);
    const auto known = lessons_.find(learn::class_of(request.shape));
    if (known == lessons_.end() || !known->second.is_settled()) return short_list_from_model(request);
    if (!known->second.keeps_library()) return {known->second.algorithm};
  } catch (const std::exception& error) {
    fmt::print(stderr, "tutti: warning: cannot learn {}: {}\n", name_of(request.shape.collective), error.what());
  }
  return {};
}

void Notebook::note(const learn::Lesson& lesson) noexcept {
  try {
    const std::lock_guard lock(mutex_);
    learn::add_lesson(lesson, lessons_);
    if (saves_ && lesson.is_settled()) save();
  } catch (const std::exception&) {
    return;  // the end of the job tries again, and reports it
  }
}

void Notebook::gather(MPI_Comm comm) {
  const std::string own = learn::encode_lessons(lessons_);
  const auto length = static_cast<int>(own.size());
  std::vector<int> lengths(rank_in(comm) == 0 ? to_size(size_of(comm)) : 0);
  check_mpi(PMPI_Gather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, comm));
  std::vector<int> starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::string all(to_size(starts.back()), ' ');
  check_mpi(PMPI_Gatherv(own.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR, 0, comm));
  for (std::size_t rank = 1; rank < lengths.size(); ++rank) {
    learn::add_encoded_lessons(all.substr(to_size(starts[rank]), to_size(lengths[rank])), lessons_);
  }
}

void Notebook::save() const { learn::save_lessons(lessons_, path_); }

std::string Notebook::summary() const { return learn::lessons_summary(lessons_, path_); }

}  // namespace tutti::native
