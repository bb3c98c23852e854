#pragma once

#include <string>

#include "learn/lesson.hpp"

// The rule file that learning starts from and adds to.
namespace tutti::learn {

// Its text, or that of a file without rules if it is absent or blank. Throws InputError, also if it is no rule file.
std::string read_learned_file(const std::string& path);

// Adds a rule for each settled lesson that has none, in one step, and keeps all that the file holds by now: another job
// may be learning too. Creates the file even if there is nothing to add. Throws InputError.
void save_lessons(const Lessons& lessons, const std::string& path);

}  // namespace tutti::learn
