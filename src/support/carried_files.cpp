#include "support/carried_files.hpp"

#include <filesystem>

namespace tutti::inline support {
namespace {

constinit thread_local FileTexts* captured_texts = nullptr;

std::map<std::string, std::string>& carried_texts() {
  static std::map<std::string, std::string> texts;
  return texts;
}

}  // namespace

FileCapture::FileCapture(FileTexts& texts) { captured_texts = &texts; }
FileCapture::~FileCapture() { captured_texts = nullptr; }

void FileCapture::note(const std::string& path, const std::string& text) {
  if (captured_texts != nullptr && !captured_texts->contains(path)) captured_texts->emplace(path, text);
}

void carry_file(const std::string& path, const std::string& text) { carried_texts()[path] = text; }

const std::string* carried_text(const std::string& path) {
  const auto found = carried_texts().find(path);
  return found == carried_texts().end() ? nullptr : &found->second;
}

bool file_exists(const std::string& path) {
  std::error_code ignored;
  return carried_text(path) != nullptr || std::filesystem::exists(path, ignored);
}

}  // namespace tutti::inline support
