// Runs npufuse-opt in a folder of its own, as a user would.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace support {

struct finished {
  int status;  // -1 if a signal ended it
  std::string out;
  std::string err;
};

/// A temporary folder. File names are relative to it.
class workspace {
 public:
  workspace() : folder_((std::filesystem::temp_directory_path() / "npufuse-XXXXXX").string()) {
    if (::mkdtemp(folder_.data()) == nullptr) std::abort();
  }
  workspace(const workspace&) = delete;
  workspace& operator=(const workspace&) = delete;
  ~workspace() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::string program = NPUFUSE_OPT;

  std::string path(const std::string& name) const { return name.starts_with('/') ? name : folder_ + '/' + name; }
  bool has(const std::string& name) const { return std::filesystem::exists(path(name)); }
  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
  }
  std::string read(const std::string& name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(path(name), std::ios::binary).rdbuf();
    return bytes.str();
  }

  /// `prelude` is shell text to run first, such as a `ulimit`. Standard output is kept unless it is sent `to` a file.
  finished run(const std::vector<std::string>& arguments, const std::string& prelude = ":",
               const std::string& to = ".out") const {
    std::string command = "cd " + shell_word(folder_) + " && " + prelude + " && exec " + shell_word(program);
    for (const std::string& argument : arguments) command += ' ' + shell_word(argument);
    const int status = std::system((command + " >" + shell_word(to) + " 2>.err").c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".out"), read(".err")};
  }

 private:
  static std::string shell_word(const std::string& text) {
    std::string word = "'";
    for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return word + '\'';
  }

  std::string folder_;
};

}  // namespace support
