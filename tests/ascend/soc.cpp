#include "support/catch.hpp"

#include <string>
#include <string_view>
#include <utility>

#include <npufuse/ascend/op_support.hpp>
#include <npufuse/ascend/soc.hpp>
#include <npufuse/core/detail/suggest.hpp>

namespace ascend = npufuse::ascend;
using npufuse::element_type;

TEST_CASE("a SoC is found by its short, full or former name, in any case", "[soc]") {
  const std::pair<std::string_view, ascend::soc> cases[] = {
      {"Ascend950", {"Ascend950", "Ascend950", 32, 64}},
      {"ascend950pr_9599", {"Ascend950", "Ascend950PR_9599", 36, 72}},
      {"Ascend950DT_9582x", {"Ascend950", "Ascend950DT_9582x", 32, 64}},
      {"Ascend950DT_9578", {"Ascend950", "Ascend950DT_9578", 28, 56}},
      {"Ascend950PR_950z", {"Ascend950", "Ascend950PR_950z", 4, 8}},
      {"Ascend910_95", {"Ascend950", "Ascend950", 32, 64}},
      {"ASCEND910_957B", {"Ascend950", "Ascend950PR_957b", 28, 56}},
      {"ascend910b", {"Ascend910B", "Ascend910B", 24, 48}},
      {"Ascend910B4-1", {"Ascend910B", "Ascend910B4-1", 20, 40}},
      {"Ascend910ProB", {"Ascend910", "Ascend910ProB", 30, 0}},
      {"Ascend910_9372", {"Ascend910_93", "Ascend910_9372", 20, 40}},
      {"Ascend310P1", {"Ascend310P", "Ascend310P1", 10, 8}},
      {"Ascend350_355e", {"Ascend350", "Ascend350_355e", 16, 32}},
      {"MC62CM12A", {"MC62CM12A", "MC62CM12A", 0, 0}},
  };
  for (const auto& [name, expected] : cases) {
    INFO(name);
    const auto chip = ascend::parse_soc(name);
    REQUIRE(chip);
    CHECK(*chip == expected);
  }
  for (const ascend::soc& chip : ascend::known_socs()) {
    CHECK(*ascend::parse_soc(chip.full_name) == chip);
    CHECK(ascend::parse_soc(chip.short_name)->short_name == chip.short_name);
  }
}

TEST_CASE("an unknown SoC is refused with the nearest name", "[soc]") {
  const auto message = [](std::string_view name) {
    const auto chip = ascend::parse_soc(name);
    REQUIRE(!chip);
    return chip.error().message;
  };
  CHECK(message("Acsend950").ends_with("did you mean Ascend950?"));
  CHECK(message("Ascend95").ends_with("did you mean Ascend950?"));
  CHECK(message("910b").ends_with("did you mean Ascend910B?"));
  CHECK(message("Ascend910_9500").starts_with("unknown SoC 'Ascend910_9500'"));
  CHECK(message("\x1b[2J").starts_with("unknown SoC '\\x1b[2J'"));
  for (const auto* far : {"", "H100"}) CHECK(message(far).ends_with("MC62, MC62CM12A)"));
}

TEST_CASE("the nearest name is the one fewest edits away", "[suggest]") {
  const std::string names[] = {"triton", "mlir_dvm", "SoftmaxGradExtFusionPass", "SoftmaxGradExtV2FusionPass"};
  CHECK(npufuse::detail::nearest_name("Tirton", names) == "triton");
  CHECK(npufuse::detail::nearest_name("softmax", names) == "SoftmaxGradExtFusionPass");
  CHECK(npufuse::detail::nearest_name("SoftmaxGradExtV2Fusion", names) == "SoftmaxGradExtV2FusionPass");
  CHECK(npufuse::detail::did_you_mean("cuda", names).empty());
}

TEST_CASE("each SoC runs only the ops that it has a kernel for", "[soc]") {
  const std::string_view ops[] = {"UpsampleNearest2dGrad", "UpsampleNearestExact2dGrad", "UpsampleNearest",
                                  "SoftmaxGradExt"};
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"Ascend910B3", "yyy-"}, {"Ascend910_93", "yyy-"}, {"Ascend950", "-y-y"}, {"Ascend310P", "--y-"},
      {"KirinX90", "--y-"},    {"Kirin9030", "--y-"},    {"Ascend350", "----"}, {"Ascend910A", "----"}};
  for (const auto& [name, marks] : rows) {
    for (std::size_t i = 0; i < marks.size(); ++i) {
      INFO(name << ' ' << ops[i]);
      const ascend::soc chip = *ascend::parse_soc(name);
      CHECK(ascend::can_run(chip, ops[i], element_type::float16) == (marks[i] == 'y'));
      CHECK(ascend::why_unsupported(chip, ops[i]).has_value() == (marks[i] == '-'));
    }
  }
  const ascend::soc a2 = *ascend::parse_soc("Ascend910B");
  const ascend::soc a5 = *ascend::parse_soc("Ascend950");
  CHECK(ascend::why_unsupported(a5, "UpsampleNearest2dGrad") == "Ascend950 cannot run UpsampleNearest2dGrad");
  CHECK(ascend::why_unsupported(*ascend::parse_soc("Ascend310P3"), "UpsampleNearest", element_type::bfloat16) ==
        "Ascend310P cannot run UpsampleNearest on bfloat16");
  CHECK(ascend::can_run(a2, "UpsampleNearest", element_type::uint8));
  CHECK(!ascend::can_run(a2, "UpsampleNearest2dGrad", element_type::uint8));
  CHECK(ascend::can_run(a5, "Conv3DBackpropInputV2", element_type::bfloat16));
  CHECK(!ascend::can_run({}, "SoftmaxGradExt"));
  for (const auto* untold : {"Relu", "Conv3DBackpropFilterV2"}) {
    CHECK(!ascend::can_run(a2, untold));
    CHECK(!ascend::why_unsupported(a2, untold));
  }
}
