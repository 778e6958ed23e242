// Delays the signals that would end the process, such as Ctrl-C's, until a temporary file is renamed or removed.
// It blocks them in the calling thread, and installs no handler.
#pragma once

#include <algorithm>
#include <array>
#include <csignal>

namespace npufuse::detail {

class held_signals {
 public:
  held_signals() { sigemptyset(&held_); }
  held_signals(const held_signals&) = delete;
  held_signals& operator=(const held_signals&) = delete;
  /// A signal that arrived meanwhile is delivered here.
  ~held_signals() { ::pthread_sigmask(SIG_UNBLOCK, &held_, nullptr); }

  /// Holds the signals from now on, except those that the program handles, ignores or blocks itself.
  void hold() {
    sigset_t blocked;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    for (const int number : fatal) {
      struct sigaction action{};
      ::sigaction(number, nullptr, &action);
      if (action.sa_handler == SIG_DFL && sigismember(&blocked, number) == 0) sigaddset(&held_, number);
    }
    ::pthread_sigmask(SIG_BLOCK, &held_, nullptr);
    is_holding_ = true;
  }

  /// Whether a held signal has arrived, so that the caller should clean up and return.
  bool any_pending() const {
    sigset_t pending;
    if (!is_holding_ || ::sigpending(&pending) != 0) return false;
    return std::ranges::any_of(
        fatal, [&](int number) { return sigismember(&held_, number) == 1 && sigismember(&pending, number) == 1; });
  }

 private:
  static constexpr std::array fatal{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};

  sigset_t held_{};
  bool is_holding_ = false;
};

}  // namespace npufuse::detail
