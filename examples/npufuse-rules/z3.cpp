#include "z3.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <string_view>
#include <system_error>

namespace checker {

npufuse::result<> z3_process::start() {
  if (child_ >= 0) return {};
  const auto failure = [&](int code) {
    return npufuse::error{program_ + ": " + std::generic_category().message(code)};
  };
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return failure(errno);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  std::string reads_input = "-in";
  std::string most_megabytes = "-memory:2048";
  const std::array<char*, 4> arguments{program_.data(), reads_input.data(), most_megabytes.data(), nullptr};
  const int code = ::posix_spawnp(&child_, program_.c_str(), &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);
  socket_ = ends[0];
  if (code == 0) return {};
  child_ = -1;
  stop();
  return failure(code);
}

void z3_process::stop() {
  if (socket_ >= 0) ::close(std::exchange(socket_, -1));
  if (child_ < 0) return;
  ::kill(child_, SIGKILL);
  ::waitpid(std::exchange(child_, -1), nullptr, 0);
}

std::optional<std::string> z3_process::run(const std::string& script, double seconds) {
  using clock = std::chrono::steady_clock;
  const std::string last_line = "end of answer\n";
  if (const auto started = start(); !started) return started.error().message;
  const auto deadline = clock::now() + std::chrono::duration<double>(seconds);
  const std::string input = script + "(echo \"end of answer\")\n(reset)\n";
  std::string_view unsent = input;
  std::string output;
  while (!unsent.empty() || !output.ends_with(last_line)) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - clock::now()).count();
    if (left <= 0) {
      stop();
      return std::nullopt;
    }
    pollfd waited{socket_, static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT), 0};
    if (::poll(&waited, 1, static_cast<int>(left)) <= 0) continue;
    if ((waited.revents & POLLOUT) != 0) {
      const ssize_t sent = ::send(socket_, unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent > 0) unsent.remove_prefix(static_cast<std::size_t>(sent));
    }
    if ((waited.revents & ~POLLOUT) == 0) continue;
    std::array<char, 4096> buffer{};
    const ssize_t count = ::read(socket_, buffer.data(), buffer.size());
    if (count <= 0 || output.size() > std::size_t{1} << 20U) {
      stop();
      return "it ended early: " + output;
    }
    output.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return output.substr(0, output.size() - last_line.size());
}

}  // namespace checker
