#pragma once

#include <map>
#include <string>
#include <vector>

namespace tutti::calibrate {

// Notes on places in files. One that recurs, as over a folder of like logs, is given once with a count.
class FileNotes {
 public:
  // A line of 0 stands for the whole file.
  void add(const std::string& file, std::size_t line, const std::string& message);
  std::vector<std::string> lines() const;

 private:
  struct Note {
    std::string text;
    std::size_t repeats = 0;
  };
  std::vector<Note> notes_;
  std::map<std::string, std::size_t> positions_;  // by message
};

}  // namespace tutti::calibrate
