// Choosing the one back-end driver that is active on this machine.
//
//   driver_registry drivers;
//   auto added = drivers.add({"ascend", ascend_probe()});
//   auto outcome = drivers.disable("nvidia");   // absent: nothing to do
//   if (const auto name = drivers.select()) use(*name);
//
// A layer that makes an NPU answer CUDA's queries makes two drivers look active. Order never settles that: disable
// one, or ask for one by name.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/detail/suggest.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/core/text.hpp>

namespace npufuse::ascend {

/// Whether a driver's device is there to be used.
enum class driver_state : std::uint8_t { inactive, active };

/// An error means that it could not tell.
using driver_probe = std::function<result<driver_state>()>;

/// A back-end driver, as a registry knows it.
struct driver {
  std::string name;
  driver_probe probe;
  /// For a driver that must itself be changed to be disabled. If this fails, the driver stays enabled.
  std::function<result<>()> on_disable{};
};

/// What `driver_registry::disable` found. None of these is an error.
enum class disable_outcome : std::uint8_t { disabled, already_disabled, absent };

constexpr std::string_view to_string(disable_outcome outcome) {
  if (outcome == disable_outcome::absent) return "absent";
  return outcome == disable_outcome::disabled ? "disabled" : "already disabled";
}

/// Nothing is cached: each selection probes again.
class driver_registry {
 public:
  result<> add(driver added) {
    if (added.name.empty()) return error{"a driver needs a name"};
    if (!added.probe) return about(added.name, "has no probe");
    if (index_of(added.name) != entries_.size()) return about(added.name, "is already registered");
    entries_.push_back({std::move(added)});
    return {};
  }

  /// A disabled driver counts as inactive, and its probe is not called.
  result<disable_outcome> disable(std::string_view name) {
    const std::size_t index = index_of(name);
    if (index == entries_.size()) return disable_outcome::absent;
    entry& found = entries_[index];
    if (!found.enabled) return disable_outcome::already_disabled;
    if (found.on_disable) {
      if (const auto done = found.on_disable(); !done) {
        return about(name, "could not be disabled: " + done.error().message);
      }
    }
    found.enabled = false;
    return disable_outcome::disabled;
  }

  /// The name of the only active driver. A probe that fails is an error, since its driver might have been a second.
  result<std::string> select() const {
    std::vector<std::string_view> active;
    for (const entry& candidate : entries_) {
      if (!candidate.enabled) continue;
      const auto state = probe(candidate);
      if (!state) return state.error();
      if (*state == driver_state::active) active.push_back(candidate.name);
    }
    if (active.size() == 1) return std::string(active.front());
    if (active.empty()) return error{"0 drivers are active, and exactly one must be (" + registered() + ")"};
    return error{std::to_string(active.size()) +
                 " drivers are active, and exactly one must be: " + detail::comma_separated(active)};
  }

  /// `name`, if that driver is registered, enabled and active. No other is probed.
  result<std::string> select(std::string_view name) const {
    const std::size_t index = index_of(name);
    if (index == entries_.size()) {
      return about(name, "is not registered (" + registered() + ")" + detail::did_you_mean(name, names()));
    }
    if (!entries_[index].enabled) return about(name, "is disabled");
    const auto state = probe(entries_[index]);
    if (!state) return state.error();
    if (*state != driver_state::active) return about(name, "is not active");
    return std::string(name);
  }

  /// In the order of registration, disabled ones too.
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const entry& each : entries_) all.push_back(each.name);
    return all;
  }

 private:
  struct entry : driver {
    bool enabled = true;
  };

  static error about(std::string_view name, std::string_view what) {
    return {std::string("driver '").append(printable(name)).append("' ").append(what)};
  }

  static result<driver_state> probe(const entry& candidate) {
    auto state = candidate.probe();
    if (!state) return about(candidate.name, "could not be probed: " + state.error().message);
    return state;
  }

  std::size_t index_of(std::string_view name) const {
    return static_cast<std::size_t>(std::ranges::find(entries_, name, &entry::name) - entries_.begin());
  }

  std::string registered() const {
    std::vector<std::string> labels;
    for (const entry& each : entries_) labels.push_back(each.enabled ? each.name : each.name + " [disabled]");
    return labels.empty() ? "none is registered" : "registered: " + detail::comma_separated(labels);
  }

  std::vector<entry> entries_;
};

}  // namespace npufuse::ascend
