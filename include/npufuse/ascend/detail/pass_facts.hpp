// How a file in ascend/passes/ describes its pass: a struct with these static members.
//
//   facts        a `pass_facts`
//   rules        the rules to apply, or else `run`, a function like `pass::run`
//   define_ops   optional: adds the ops that the pass matches and makes to an `ir::op_set`
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <npufuse/ascend/detail/op_support.hpp>
#include <npufuse/ascend/detail/settings.hpp>
#include <npufuse/pass/pass.hpp>

namespace npufuse::detail {

/// Which function adds the pass to a pipeline.
enum class pass_family : std::uint8_t {
  cann,      ///< `add_all_cann_passes`: CANN has a pass of this name
  ascend,    ///< `add_ascend_passes`: CANN has none
  transfer,  ///< `add_transfer_pass`: it needs no SoC
};

/// What is known of a pass without compiling its rules.
struct pass_facts {
  std::string_view name;
  std::string_view summary;
  npufuse::stage stage;
  pass_family family;
  bool repeats = false;
  /// The kernels of its ops, starting with the op that decides on which SoCs it runs. Empty if it runs on any.
  std::span<const op_support> support{};
  /// For a pass with no `support`: the SoCs on which it runs. Null if it runs on any.
  bool (*runs_on)(const ascend::soc&) = nullptr;
  /// As in `pass_info`.
  direction order = direction::forward;
  bool erases_unread = false;
  /// Whether GE runs it whatever the switch file says.
  bool ignores_switches = false;
};

template <class Pass>
concept ascend_pass =
    std::same_as<decltype(Pass::facts), const pass_facts> && (requires { Pass::rules; } || requires { Pass::run; });

template <host_with_editing G, ascend_pass Pass>
pass<G, ascend::settings> make_ascend_pass() {
  const pass_facts& facts = Pass::facts;
  pass_info info{.name = std::string(facts.name),
                 .stage = facts.stage,
                 .summary = std::string(facts.summary),
                 .order = facts.order,
                 .repeats = facts.repeats,
                 .erases_unread = facts.erases_unread};
  if constexpr (requires { Pass::rules; }) {
    return make_pass<G, ascend::settings>(std::move(info), Pass::rules);
  } else {
    return {std::move(info), Pass::run};
  }
}

}  // namespace npufuse::detail
