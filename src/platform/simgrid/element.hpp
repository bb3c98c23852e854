#pragma once

#include <initializer_list>
#include <pugixml.hpp>
#include <string>
#include <vector>

#include "support/error.hpp"

namespace tutti::inline platform {

// An InputError that names its file and line already.
class XmlError : public InputError {
 public:
  using InputError::InputError;
};

class XmlFile;

// An XML element whose faults are reported with file and line. Names of tags and attributes match in any letter case.
class Element {
 public:
  Element(const XmlFile& file, pugi::xml_node node) : file_(&file), node_(node) {}

  std::string tag() const;  // in lower case, under its present name
  std::vector<Element> children() const;
  std::string origin() const;  // "FILE:LINE"
  [[noreturn]] void fail(std::string_view message) const;

  // Refuses any other attribute, and one that is given twice.
  void allow(std::initializer_list<std::string_view> attributes) const;
  bool has(std::string_view attribute) const;  // and it is not blank
  std::string text(std::string_view attribute) const;
  std::string text(std::string_view attribute, std::string_view otherwise) const;
  // The attribute in capitals, which must be one of `words`. The first of them is the default.
  std::string word(std::string_view attribute, const std::vector<std::string>& words) const;

  // Returns work(), giving any InputError from it this element's place.
  template <typename Work>
  decltype(auto) blame(Work work, std::string_view attribute = {}) const {
    try {
      return work();
    } catch (const XmlError&) {
      throw;
    } catch (const InputError& error) {
      fail(attribute.empty() ? error.what() : std::string(attribute) + ": " + error.what());
    }
  }

  template <typename Parse>
  auto value(std::string_view attribute, Parse parse) const {
    return blame([&] { return parse(text(attribute)); }, attribute);
  }
  template <typename Parse, typename Value>
  Value value(std::string_view attribute, Parse parse, Value otherwise) const {
    return has(attribute) ? static_cast<Value>(value(attribute, parse)) : otherwise;
  }

 private:
  pugi::xml_attribute find(std::string_view attribute) const;

  const XmlFile* file_;
  pugi::xml_node node_;
};

class XmlFile {
 public:
  // Throws InputError unless the text is well formed.
  XmlFile(std::string_view text, std::string name);

  Element root() const { return {*this, document_.document_element()}; }
  const std::string& name() const { return name_; }
  std::size_t line_at(std::ptrdiff_t offset) const;

 private:
  std::string name_;
  std::vector<std::ptrdiff_t> line_ends_;
  pugi::xml_document document_;
};

}  // namespace tutti::inline platform
