// Splits the notations of the tests into words.
#pragma once

#include <string>
#include <vector>

namespace support {

/// Empty words are left out.
inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> words(1);
  for (const char letter : text) {
    if (letter != separator) words.back() += letter;
    if (letter == separator && !words.back().empty()) words.emplace_back();
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

}  // namespace support
