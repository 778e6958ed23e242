// One line that says what is being done, on a terminal only.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <string_view>

namespace opt {

class progress_line {
 public:
  progress_line() = default;
  progress_line(const progress_line&) = delete;
  progress_line& operator=(const progress_line&) = delete;
  ~progress_line() { show(""); }

  /// `text` must be safe to print. The terminal is told not to wrap it, so that the next call erases all of it.
  void show(std::string_view text) const {
    if (on_terminal_) std::fprintf(stderr, "\r\033[K\033[?7l%.*s\033[?7h", static_cast<int>(text.size()), text.data());
  }

 private:
  bool on_terminal_ = ::isatty(STDERR_FILENO) != 0;
};

}  // namespace opt
