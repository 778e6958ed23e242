// A signal during a save leaves no temporary file. Each case runs in a child process, which signals itself.
#include "support/catch.hpp"

#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>

#include <npufuse/io/files.hpp>

namespace {

namespace fs = std::filesystem;
using npufuse::detail::held_signals;
using npufuse::detail::output_file;

struct outcome {
  int signal;  // that ended the child, or 0
  std::string contents;
  std::ptrdiff_t files;

  bool operator==(const outcome&) const = default;
};

/// Runs `save` on a file that is open to replace one that holds "old", while `handler` is set for `number`.
outcome in_child(int number, void (*handler)(int), const std::function<bool(output_file&, held_signals&)>& save) {
  std::string folder = (fs::temp_directory_path() / "npufuse-XXXXXX").string();
  REQUIRE(::mkdtemp(folder.data()) != nullptr);
  const std::string path = folder + "/file";
  REQUIRE(static_cast<bool>(npufuse::io::write_file(path, "old")));
  const pid_t child = ::fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    std::signal(number, handler);
    {
      held_signals signals;
      output_file file(signals);
      if (file.open(path) && save(file, signals)) static_cast<void>(file.commit());
    }
    std::_Exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  outcome found{WIFSIGNALED(status) ? WTERMSIG(status) : 0, *npufuse::io::read_file(path),
                std::distance(fs::directory_iterator(folder), {})};
  fs::remove_all(folder);
  return found;
}

}  // namespace

TEST_CASE("signals: one that comes before the file is complete leaves the earlier file alone") {
  const int number = GENERATE(SIGINT, SIGTERM, SIGHUP);
  // Where a file cannot be made without a name, signals are held from the start.
  const bool is_held = GENERATE(false, true);
  const bool is_synced = GENERATE(false, true);
  const outcome found = in_child(number, SIG_DFL, [&](output_file& file, held_signals& signals) {
    if (is_held) signals.hold();
    if (!file.write("new") || (is_synced && !file.sync())) return false;
    std::raise(number);
    return is_synced || file.write("er");
  });
  CHECK(found == outcome{number, "old", 1});
}

TEST_CASE("signals: one that comes when the file has a temporary name waits until that is gone") {
  const int number = GENERATE(SIGINT, SIGTERM, SIGHUP);
  const bool commits = GENERATE(false, true);
  const outcome found = in_child(number, SIG_DFL, [&](output_file& file, held_signals& /*signals*/) {
    return file.write("new") && file.finish() && std::raise(number) == 0 && commits;
  });
  CHECK(found == outcome{number, commits ? "new" : "old", 1});
}

TEST_CASE("signals: one that the program handles or ignores does not stop a save") {
  const auto handler = GENERATE(false, true) ? SIG_IGN : +[](int) {};
  const outcome found = in_child(SIGHUP, handler, [](output_file& file, held_signals& signals) {
    signals.hold();
    return std::raise(SIGHUP) == 0 && file.write("new");
  });
  CHECK(found == outcome{0, "new", 1});
}
