// Probes for Ascend and NVIDIA devices. They only list a folder: they open no device and load no vendor library.
//
//   const auto added = drivers.add({"ascend", ascend_probe()});
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include <npufuse/ascend/drivers.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/core/text.hpp>

namespace npufuse::detail {

/// Control files such as `nvidiactl` and `davinci_manager` exist without a device, so only numbered files count.
inline result<ascend::driver_state> find_device_file(const std::filesystem::path& folder, std::string_view prefix) {
  std::error_code failure;
  for (std::filesystem::directory_iterator file(folder, failure); !failure && file != end(file);
       file.increment(failure)) {
    if (is_numbered(file->path().filename().string(), prefix)) return ascend::driver_state::active;
  }
  if (!failure || failure == std::errc::no_such_file_or_directory) return ascend::driver_state::inactive;
  return error{"cannot list " + printable(folder.string()) + ": " + failure.message()};
}

}  // namespace npufuse::detail

namespace npufuse::ascend {

/// Active while `root` has a `dev/davinci<N>`.
inline driver_probe ascend_probe(const std::filesystem::path& root = "/") {
  return [folder = root / "dev"] { return npufuse::detail::find_device_file(folder, "davinci"); };
}

/// Active while `root` has a `dev/nvidia<N>`.
inline driver_probe nvidia_probe(const std::filesystem::path& root = "/") {
  return [folder = root / "dev"] { return npufuse::detail::find_device_file(folder, "nvidia"); };
}

}  // namespace npufuse::ascend
