#include "protocol/application.hpp"

#include <charconv>

#include "protocol/jobs.hpp"

namespace tutti::protocol {

std::string encode(std::span<const Application> applications) {
  std::string text;
  const auto add = [&](const std::string& part) { text.append(part).push_back('\0'); };
  for (const auto& [processes, words, origin, folder, search_path, hosts] : applications) {
    for (const std::string* part : {&origin, &folder, &search_path, &hosts}) add(*part);
    add(std::to_string(processes));
    add(std::to_string(words.size()));
    for (const std::string& word : words) add(word);
  }
  return text;
}

std::vector<Application> decode_applications(std::string_view text) {
  if (!text.ends_with('\0')) return {};
  const auto take = [&] {
    const std::string_view part = text.substr(0, text.find('\0'));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    return part;
  };
  const auto take_number = [&] {
    const std::string_view digits = take();
    Rank number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
  };
  std::vector<Application> applications;
  while (!text.empty()) {
    auto& [processes, words, origin, folder, search_path, hosts] = applications.emplace_back();
    for (std::string* part : {&origin, &folder, &search_path, &hosts}) *part = take();
    processes = take_number();
    const Rank count = take_number();
    while (std::ssize(words) < count && !text.empty()) words.emplace_back(take());
    if (processes < 1 || processes > most_spawned || count < 1 || std::ssize(words) < count) return {};
  }
  return applications;
}

}  // namespace tutti::protocol
