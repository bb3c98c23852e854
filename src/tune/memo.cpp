#include "tune/memo.hpp"

#include <sstream>
#include <utility>

#include "support/parallel.hpp"

namespace tutti::tune {

const std::string& Memo::recall(const std::string& question, const std::function<std::string()>& find) {
  std::unique_lock lock(mutex_);
  if (const auto known = answers_.find(question); known != answers_.end()) return known->second;
  lock.unlock();
  std::string answer = find();
  lock.lock();
  if (team_.size() > 1) news_ += question + '\n' + answer + '\n';
  return answers_.try_emplace(question, std::move(answer)).first->second;
}

void Memo::divide(std::size_t count, const std::function<void(std::size_t)>& work) {
  if (team_.size() == 1) return parallel_for(count, work);
  std::vector<char> is_done(count);
  try {
    parallel_for(count, [&](std::size_t index) {
      if (!team_.takes(index)) return;
      work(index);
      is_done[index] = 1;
    });
  } catch (const std::exception&) {
    // The others are waiting. Every process meets the same error below.
  }
  share_news();
  parallel_for(count, [&](std::size_t index) {
    if (is_done[index] == 0) work(index);
  });
}

void Memo::share_news() {
  for (const std::string& news : team_.exchange(std::exchange(news_, {}))) {
    std::istringstream lines(news);
    for (std::string question, answer; std::getline(lines, question) && std::getline(lines, answer);) {
      answers_.try_emplace(question, answer);
    }
  }
}

}  // namespace tutti::tune
