// Reading a whole file, and writing one so that a fault leaves what was there. Every error starts with the path.
//
//   const auto text = io::read_file("graph.txt");
//   if (text) return io::write_file("copy.txt", *text);
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <concepts>
#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <npufuse/core/result.hpp>
#include <npufuse/core/text.hpp>
#include <npufuse/io/detail/held_signals.hpp>

namespace npufuse::detail {

inline error file_error(std::string_view path, std::string_view cause) {
  return {printable(path).append(": ").append(cause)};
}

/// For a system call that has just failed.
inline error system_error(std::string_view path, std::string_view action) {
  const int code = errno;
  return file_error(path, std::string(action).append(": ").append(std::generic_category().message(code)));
}

/// Everything up to and including the last slash, so that a file name can be appended.
inline std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

inline bool is_lfs_pointer(std::string_view start) { return start.starts_with("version https://git-lfs"); }
inline constexpr std::string_view lfs_pointer_cause =
    "is a Git LFS pointer, not the file; fetch it with `git lfs pull`";

class file_descriptor {
 public:
  explicit file_descriptor(int number = -1) : number_(number) {}
  file_descriptor(file_descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  file_descriptor& operator=(file_descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~file_descriptor() { close(); }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  bool close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

 private:
  int number_;
};

/// Protobuf's own limit. Larger ONNX models keep their weights in external files, which have none.
inline constexpr std::size_t max_file_size = 0x7fffffff;

/// UTF-16 or UTF-32, told by its byte-order mark or by the zeros between its first letters.
inline bool is_wide_text(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff") || bytes.starts_with({"\0\0\xfe\xff", 4}))
    return true;
  const std::string_view start = bytes.substr(0, 32);
  const auto zeros = std::ranges::count(start, '\0');
  const auto letters =
      std::ranges::count_if(start, [](char one) { return (one >= ' ' && one <= '~') || (one >= '\t' && one <= '\r'); });
  return (zeros == 16 && letters == 16) || (zeros == 24 && letters == 8);
}

/// What `bytes` are, as in "a ZIP archive", if they start like a format that people mistake for a model; else empty.
inline std::string_view foreign_format(std::string_view bytes) {
  struct signature {
    std::size_t offset;
    std::string_view magic;
    std::string_view name;
  };
  static constexpr signature known[] = {
      {0, "PK\3\4", "a ZIP archive, such as a PyTorch or Keras checkpoint"},
      {0, "\x1f\x8b", "a gzip archive"},
      {0, "\x28\xb5\x2f\xfd", "a Zstandard archive"},
      {0, "\3757zXZ", "an xz archive"},
      {257, "ustar", "a tar archive"},
      {0, "\x80\2", "a Python pickle"},
      {0, "\x80\4\x95", "a Python pickle"},
      {0, "\x80\5\x95", "a Python pickle"},
      {0, "\x89HDF", "an HDF5 file"},
      {0, "\x89PNG", "a PNG image"},
      {0, "\x93NUMPY", "a NumPy array"},
      {0, "\177ELF", "a compiled program or library"},
      {0, "GGUF", "a GGUF model"},
      {0, "IMOD", "a compiled Ascend model (.om)"},
      {0, "ML\xefR", "MLIR bytecode"},
      {4, "TFL3", "a TensorFlow Lite model"},
      {4, "ORTM", "an ONNX Runtime model (.ort)"},
      {4, {"\0\0\0\0{", 5}, "a safetensors file"},
      {0, "<!DOCTYPE", "a web page"},
      {0, "<!doctype", "a web page"},
      {0, "<html", "a web page"},
      {0, "<?xml", "an XML file"},
      {0, "{", "a JSON file"},
  };
  for (const signature& entry : known) {
    if (bytes.substr(std::min(entry.offset, bytes.size())).starts_with(entry.magic)) return entry.name;
  }
  return {};
}

/// A file that appears whole at `commit`, or not at all. It is written beside its target, with no name if the file
/// system allows that. From the moment it has a temporary name, signals that would end the process are held. An earlier
/// file keeps its permissions, a symbolic link is written through, and a device or pipe is written directly.
class output_file {
 public:
  /// `signals` must outlive it. Files that belong together share one.
  explicit output_file(held_signals& signals) : signals_(signals) {}
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file() {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  result<> open(const std::string& path) {
    path_ = path;
    struct stat status{};
    const bool exists = ::stat(path.c_str(), &status) == 0;
    if (!exists && (errno != ENOENT || path.empty())) return failure();
    if (exists && ::access(path.c_str(), W_OK) != 0) return failure();
    if (exists && !S_ISREG(status.st_mode)) {
      file_ = file_descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
      if (!file_) return failure();
      return {};
    }
    const mode_t mode = exists ? status.st_mode & 0777U : 0666U;
    if (auto opened = open_temporary(follow_links(path), mode); !opened) return opened;
    if (exists) {  // Best effort: only root may give a file away, and some file systems have no modes.
      [[maybe_unused]] const int kept = ::fchown(file_.get(), status.st_uid, status.st_gid);
      ::fchmod(file_.get(), mode);
    }
    return {};
  }

  /// For a file in the folder of `path` whose name is not known until `commit_as`.
  result<> open_beside(const std::string& path) {
    path_ = path;
    return open_temporary(path, 0666U);
  }

  /// A device or pipe, beside which nothing else can be stored.
  bool is_stream() const { return target_.empty(); }

  result<> write(std::string_view bytes) {
    while (!bytes.empty()) {
      if (signals_.any_pending()) return interrupted();
      const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) return failure();
      if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    }
    return {};
  }

  /// Puts the bytes on disk, which may take long.
  result<> sync() {
    if (::fsync(file_.get()) != 0 && errno != EINVAL) return failure();
    return signals_.any_pending() ? interrupted() : result<>{};
  }

  /// Syncs the file and names it, after which a full disk can no longer fail `commit`.
  result<> finish() {
    if (!file_ || is_stream()) return {};
    if (auto synced = sync(); !synced) return synced;
    const std::string self = descriptor_path();
    const auto link = [&](const char* name) {
      return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    };
    if (auto named = name_temporary(link); !named) return named;
    return file_.close() ? result<>{} : failure();
  }

  result<> commit() {
    if (auto finished = finish(); !finished || is_stream()) return finished;
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) return failure();
    temporary_.clear();
    return {};
  }

  result<> commit_as(std::string_view name) {
    target_ = folder_of(target_).append(name);
    return commit();
  }

 private:
  result<> open_temporary(std::string target, mode_t mode) {
    target_ = std::move(target);
#ifdef O_TMPFILE
    // A file that has no name until it is complete leaves nothing behind after a kill.
    const std::string folder = folder_of(target_) + '.';
    file_ = file_descriptor(::open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode));
    if (file_ && ::access(descriptor_path().c_str(), F_OK) == 0) return {};
#endif
    return name_temporary([&](const char* name) {
      const int number = ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
      if (number >= 0) file_ = file_descriptor(number);
      return number >= 0;
    });
  }

  template <std::predicate<const char*> Create>
  result<> name_temporary(Create create) {
    signals_.hold();
    const std::string stem = folder_of(target_) + ".npufuse-" + std::to_string(::getpid()) + '-';
    for (int attempt = 0; temporary_.empty(); ++attempt) {
      const std::string name = stem + std::to_string(attempt);
      if (create(name.c_str())) temporary_ = name;
      if (temporary_.empty() && errno != EEXIST) return failure();
    }
    return {};
  }

  std::string descriptor_path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

  error failure() const { return system_error(path_, "cannot be written"); }
  error interrupted() const { return file_error(path_, "was not written, because of a signal"); }

  /// The last link may point at nothing yet. `stat` has already refused a loop.
  static std::string follow_links(std::string path) {
    std::array<char, 4096> target{};
    for (ssize_t size = 0; (size = ::readlink(path.c_str(), target.data(), target.size())) > 0;) {
      path = (target[0] == '/' ? std::string() : folder_of(path)).append(target.data(), target.data() + size);
    }
    return path;
  }

  held_signals& signals_;
  std::string path_;
  std::string target_;
  std::string temporary_;
  file_descriptor file_;
};

}  // namespace npufuse::detail

namespace npufuse::io {

/// The bytes of a file or pipe, which may be none. More than `limit`, by default 2 GiB, is an error.
inline result<std::string> read_file(const std::string& path, std::size_t limit = detail::max_file_size) {
  const detail::file_descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return detail::system_error(path, "cannot be read");
  if (S_ISDIR(status.st_mode)) return detail::file_error(path, "is a folder, not a file");
  const error too_large = detail::file_error(path, "is larger than the limit of " + std::to_string(limit) + " bytes");
  if (std::cmp_greater(status.st_size, limit)) return too_large;
  std::string bytes;
  bytes.reserve(static_cast<std::size_t>(status.st_size));
  for (std::array<char, 1U << 16U> block;;) {
    const ssize_t count = ::read(file.get(), block.data(), block.size());
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return detail::system_error(path, "cannot be read");
    if (bytes.size() + static_cast<std::size_t>(count) > limit) return too_large;
    bytes.append(block.data(), static_cast<std::size_t>(count));
  }
  if (detail::is_lfs_pointer(bytes)) return detail::file_error(path, detail::lfs_pointer_cause);
  return bytes;
}

/// The file appears whole or not at all. An earlier one keeps its permissions, a symbolic link is written through, and
/// a device or pipe is written directly.
inline result<> write_file(const std::string& path, std::string_view bytes) {
  detail::held_signals signals;
  detail::output_file file(signals);
  if (auto opened = file.open(path); !opened) return opened;
  if (auto written = file.write(bytes); !written) return written;
  return file.commit();
}

}  // namespace npufuse::io
