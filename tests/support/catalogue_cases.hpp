// Reads the tables in tests/data/ge. catalogue_cases.txt describes its own format.
#pragma once

#include "catch.hpp"

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "split.hpp"

namespace support {

using substitutions = std::map<std::string, std::string>;

inline std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

/// Without comments and empty lines. An indented line is joined to the one before.
inline std::vector<std::string> lines_of(const std::string& name) {
  std::ifstream file(NPUFUSE_TEST_DATA "/ge/" + name);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line[0] == '#') continue;
    (line[0] == ' ' ? lines.back() : lines.emplace_back()) += line;
  }
  REQUIRE(!lines.empty());
  return lines;
}

inline substitutions overridden(substitutions names, const std::string& entries) {
  for (const std::string& entry : split(trimmed(entries), '|'))
    names[trimmed(entry.substr(0, entry.find('=')))] = trimmed(entry.substr(entry.find('=') + 1));
  return names;
}

inline std::string substituted(std::string text, const substitutions& names) {
  for (std::size_t at = 0; (at = text.find('$')) != std::string::npos;) {
    const std::size_t end =
        std::min(text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", at + 1), text.size());
    text.replace(at, end - at, names.at(text.substr(at + 1, end - at - 1)));
  }
  return text;
}

struct catalogue_case {
  std::string pass;
  /// For `graph_text`.
  std::string graph;
  std::string soc;
  std::string line;
};

inline std::vector<catalogue_case> catalogue_cases() {
  std::vector<catalogue_case> cases;
  std::string pass;
  std::string graph;
  substitutions defaults;
  for (const std::string& line : lines_of("catalogue_cases.txt")) {
    const std::string rest = line.substr(line.find(' ') + 1);
    if (line.starts_with("pass ")) {
      pass = rest;
    } else if (line.starts_with("graph ")) {
      graph = rest;
    } else if (line.starts_with("with ")) {
      defaults = overridden({}, rest);
    } else {
      const substitutions names = overridden(defaults, rest.substr(0, rest.find("=> ")));
      cases.push_back({pass, substituted(graph, names), names.at("SOC"), line});
    }
  }
  return cases;
}

}  // namespace support
