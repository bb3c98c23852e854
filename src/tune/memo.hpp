#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "support/team.hpp"

namespace tutti::tune {

// The answers that took long to find, which a team shares. An answer must depend on its question alone, so that it
// does not matter which thread or process found it.
class Memo {
 public:
  explicit Memo(Team& team = alone()) : team_(team) {}

  // Thread-safe. Neither the question nor the answer may hold a line break.
  const std::string& recall(const std::string& question, const std::function<std::string()>& find);

  // Calls work(0) ... work(count - 1) on all cores of every process. Each first does its share, and then the rest with
  // the others' answers at hand.
  void divide(std::size_t count, const std::function<void(std::size_t)>& work);

 private:
  void share_news();

  Team& team_;
  std::mutex mutex_;
  std::map<std::string, std::string> answers_;
  std::string news_;  // questions and answers, a line each
};

}  // namespace tutti::tune
