#pragma once

#include <map>
#include <string>

// Lets one file carry the text files that its contents depend on, so that they need not exist where it is used.
namespace tutti::inline support {

using FileTexts = std::multimap<std::string, std::string>;  // by path

// While it lasts, what read_text_file() gives this thread is also put into `texts`.
class FileCapture {
 public:
  explicit FileCapture(FileTexts& texts);
  FileCapture(const FileCapture&) = delete;
  FileCapture& operator=(const FileCapture&) = delete;
  ~FileCapture();

  static void note(const std::string& path, const std::string& text);
};

auto capturing_files(FileTexts& texts, const auto& read) {
  const FileCapture capture(texts);
  return read();
}

// From now on read_text_file() gives this text for exactly that path. Call it before any thread starts.
void carry_file(const std::string& path, const std::string& text);
const std::string* carried_text(const std::string& path);

// On disk, or carried.
bool file_exists(const std::string& path);

}  // namespace tutti::inline support
