// Tensors whose bytes are in other files: finding them safely, reading them on demand, and giving a saved model its
// own.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include <npufuse/io/detail/onnx/messages.hpp>
#include <npufuse/io/files.hpp>

namespace npufuse::detail::onnx_io {

inline bool is_external(const TensorProto& stored) { return stored.data_location() == TensorProto::EXTERNAL; }

/// Absolute and free of links; empty if there is no such file.
inline std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  return ::realpath(path.empty() ? "." : path.c_str(), buffer.data()) != nullptr ? buffer.data() : "";
}

/// The real path of the data file that a model at `model_path` calls `location`. A link may lead to the folder that the
/// model itself links into, as in Hugging Face's cache, but nowhere else.
inline result<std::string> locate_data(const std::string& model_path, const std::string& location) {
  const auto refuse = [&](std::string_view cause) { return file_error("external data " + shown(location), cause); };
  if (location.empty() || location.find('\0') != std::string::npos) return refuse("is not a file name");
  int depth = location.starts_with('/') ? -1 : 0;
  for (std::string_view rest = location; depth >= 0 && !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('/'));
    if (!part.empty() && part != ".") depth += part == ".." ? -1 : 1;
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
  }
  if (depth < 0) return refuse("leaves the model's folder");
  std::string real = real_path(folder_of(model_path) + location);
  if (real.empty()) return refuse(errno == ENOENT ? "is missing" : std::generic_category().message(errno));
  const auto inside = [&](const std::string& folder) { return !folder.empty() && (real + '/').starts_with(folder); };
  const std::string folder = real_path(folder_of(model_path));
  if (inside(folder.ends_with('/') ? folder : folder + '/') || inside(folder_of(real_path(model_path)))) return real;
  return refuse("leaves the model's folder through a symbolic link");
}

/// It is opened for each read, since a model may have more data files than a process may keep open.
struct data_file {
  std::string path;
  struct stat status{};

  result<> read(std::uint64_t offset, std::span<char> into) const {
    const file_descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat now{};
    if (!file || ::fstat(file.get(), &now) != 0) return system_error(path, "cannot be read");
    const bool same = now.st_ino == status.st_ino && now.st_size == status.st_size && now.st_mtime == status.st_mtime;
    while (!into.empty()) {
      const ssize_t count = same ? ::pread(file.get(), into.data(), into.size(), static_cast<off_t>(offset)) : 0;
      if (count == 0) return file_error(path, "has changed since the model was read");
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return system_error(path, "cannot be read");
      offset += static_cast<std::uint64_t>(count);
      into = into.subspan(static_cast<std::size_t>(count));
    }
    return {};
  }
};

struct data_range {
  const data_file* file = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

/// The data files of one model, by location.
class data_files {
 public:
  /// Checks an external tensor without reading it. `needed` is its size, if that is known.
  result<> add(const std::string& model_path, const TensorProto& stored, std::optional<std::uint64_t> needed) {
    const std::string& location = entry(stored, "location");
    if (model_path.empty()) return error{"has external data, but the model was not read from a file"};
    if (!files_.contains(location)) {
      auto opened = open(model_path, location);
      if (!opened) return opened.error();
      files_.emplace(location, *std::move(opened));
    }
    const auto found = find(stored, needed);
    return found ? result<>{} : found.error();
  }

  /// For a tensor that was added, or a copy of one.
  result<data_range> find(const TensorProto& stored, std::optional<std::uint64_t> needed) const {
    const std::string& location = entry(stored, "location");
    const auto refuse = [&](std::string_view cause) { return file_error("external data " + shown(location), cause); };
    const data_file& file = files_.at(location);
    const auto size = static_cast<std::uint64_t>(file.status.st_size);
    const auto offset = number(entry(stored, "offset"));
    const auto given = number(entry(stored, "length"));
    if (!offset || !given) return refuse("its offset or length is not a number of bytes");
    const std::uint64_t length = *given != 0 ? *given : needed.value_or(size - std::min(size, *offset));
    if (needed && length != *needed) {
      return refuse("its length is " + std::to_string(length) + ", but the dims need " + std::to_string(*needed));
    }
    if (*offset > size || length > size - *offset) {
      return refuse("is too short: it has " + std::to_string(size) + " bytes, and " + std::to_string(length) +
                    " are needed from offset " + std::to_string(*offset));
    }
    return data_range{&file, *offset, length};
  }

  bool empty() const { return files_.empty(); }
  bool holds(const std::string& path) const {
    const std::string real = real_path(path);
    return std::ranges::any_of(files_, [&](const auto& known) { return known.second.path == real; });
  }

  static const std::string& entry(const TensorProto& stored, std::string_view key) {
    static const std::string none;
    const std::string* last = &none;
    for (const auto& pair : stored.external_data()) {
      if (pair.key() == key) last = &pair.value();
    }
    return *last;
  }

 private:
  static std::optional<std::uint64_t> number(std::string_view text) {
    std::uint64_t parsed = 0;
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), parsed);
    if (!text.empty() && (failure != std::errc{} || end != text.data() + text.size())) return std::nullopt;
    return parsed;
  }

  static result<data_file> open(const std::string& model_path, const std::string& location) {
    const auto path = locate_data(model_path, location);
    if (!path) return path.error();
    const std::string name = "external data " + shown(location);
    data_file file{*path};
    if (::stat(path->c_str(), &file.status) != 0) return system_error(name, "cannot be read");
    if (!S_ISREG(file.status.st_mode)) return file_error(name, "is not a regular file");
    std::string start(static_cast<std::size_t>(std::min<off_t>(file.status.st_size, 32)), '\0');
    if (const auto done = file.read(0, start); !done) return done.error();
    if (is_lfs_pointer(start)) return file_error(name, lfs_pointer_cause);
    return file;
  }

  std::map<std::string, data_file> files_;
};

/// The data file of a model that is being saved. Its name comes from its contents, so it never replaces the data of the
/// input, of an earlier output or of another model, and the two files need not appear in the same instant.
class data_writer {
 public:
  data_writer(std::string model_path, held_signals& signals) : model_path_(std::move(model_path)), file_(signals) {}

  /// Makes sure that the saved model finds `stored`: where it is if it can, and otherwise in a copy.
  result<> keep(TensorProto& stored, const data_range& from) {
    const auto [known, first] = reachable_.try_emplace(data_files::entry(stored, "location"));
    if (first) {
      const auto path = locate_data(model_path_, known->first);
      known->second = path && *path == from.file->path;
    }
    if (known->second) return {};
    // Tied weights share their bytes.
    const auto [copy, fresh] = copies_.try_emplace({from.file->path, from.offset, from.length});
    if (fresh) {
      if (auto started = start(from.length); !started) return started;
      copy->second = size_;
      block_.resize(block_size);
      for (std::uint64_t done = 0; done < from.length; done += block_size) {
        const std::span part(block_.data(), static_cast<std::size_t>(std::min(block_size, from.length - done)));
        if (auto got = from.file->read(from.offset + done, part); !got) return got;
        if (auto put = append({part.data(), part.size()}); !put) return put;
      }
    }
    placed_.push_back({&stored, copy->second, from.length});
    return {};
  }

  /// Moves the raw data of `stored` out of the model.
  result<> take(TensorProto& stored) {
    if (auto started = start(stored.raw_data().size()); !started) return started;
    placed_.push_back({&stored, size_, stored.raw_data().size()});
    auto put = append(stored.raw_data());
    stored.clear_raw_data();
    return put;
  }

  /// Points the tensors at the file.
  result<> finish() {
    if (placed_.empty()) return {};
    std::array<char, 16> digits{};
    name_ = model_path_.substr(folder_of(model_path_).size(), 200) + '.';
    // ONNX's loader takes any ".." in a location for a way out of the folder.
    name_.erase(std::unique(name_.begin(), name_.end(), [](char a, char b) { return a == '.' && b == '.'; }),
                name_.end());
    name_.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), hash_, 16).ptr) += ".data";
    for (const auto& [stored, offset, length] : placed_) {
      stored->set_data_location(TensorProto::EXTERNAL);
      stored->clear_external_data();
      for (const auto& [key, text] : {std::pair("location", name_), std::pair("offset", std::to_string(offset)),
                                      std::pair("length", std::to_string(length))}) {
        auto& pair = *stored->add_external_data();
        pair.set_key(key);
        pair.set_value(text);
      }
    }
    return file_.sync();
  }

  result<> commit() { return placed_.empty() ? result<>{} : file_.commit_as(name_); }

 private:
  static constexpr std::uint64_t block_size = 1U << 20U;

  struct placement {
    TensorProto* stored;
    std::uint64_t offset;
    std::uint64_t length;
  };

  /// Large tensors start on a page, so that a runtime can map them.
  result<> start(std::uint64_t length) {
    if (placed_.empty()) {
      if (auto opened = file_.open_beside(model_path_); !opened) return opened;
    }
    const std::uint64_t alignment = length >= block_size ? 4096 : 64;
    return append(std::string(static_cast<std::size_t>((alignment - size_ % alignment) % alignment), '\0'));
  }

  result<> append(std::string_view bytes) {
    hash_ = hash_ * 0x9e3779b97f4a7c15U + std::hash<std::string_view>{}(bytes);
    size_ += bytes.size();
    return file_.write(bytes);
  }

  std::string model_path_;
  std::string name_;
  output_file file_;
  std::uint64_t size_ = 0;
  std::uint64_t hash_ = 0;
  std::vector<char> block_;
  std::vector<placement> placed_;
  std::unordered_map<std::string, bool> reachable_;
  std::map<std::tuple<std::string_view, std::uint64_t, std::uint64_t>, std::uint64_t> copies_;
};

}  // namespace npufuse::detail::onnx_io
