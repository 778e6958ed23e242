// Z3 as a child process. One process answers many scripts, and is replaced when it runs out of time.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>

#include <npufuse/core/result.hpp>

namespace checker {

class z3_process {
 public:
  /// A name without a slash is looked for on PATH.
  explicit z3_process(std::string program) : program_(std::move(program)) {}
  z3_process(const z3_process&) = delete;
  z3_process& operator=(const z3_process&) = delete;
  ~z3_process() { stop(); }

  /// Does nothing if it is running.
  npufuse::result<> start();

  /// As `prove::solver::run`. If the process ends, gives a line that says so.
  std::optional<std::string> run(const std::string& script, double seconds);

 private:
  void stop();

  std::string program_;
  pid_t child_ = -1;
  int socket_ = -1;  // the child's standard input and output
};

}  // namespace checker
