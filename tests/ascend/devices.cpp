// Driver selection, the probes, and the mapping of device names.
#include "support/catch.hpp"

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/ascend/device_mapping.hpp>
#include <npufuse/ascend/drivers.hpp>
#include <npufuse/ascend/probes.hpp>

namespace {

namespace ascend = npufuse::ascend;
using ascend::disable_outcome;
using ascend::driver_state;
using npufuse::attribute;
using npufuse::error;
using npufuse::result;

std::string text(const result<std::string>& selected) { return selected ? *selected : selected.error().message; }

/// Two drivers whose answers a test sets.
struct machine {
  result<driver_state> ascend_state = driver_state::active;
  result<driver_state> nvidia_state = driver_state::active;
  result<> nvidia_disabling;
  int nvidia_probes = 0;
  int nvidia_disablings = 0;
  ascend::driver_registry drivers;

  machine() {
    const auto probe = [this] { return ++nvidia_probes, nvidia_state; };
    REQUIRE(drivers.add({"nvidia", probe, [this] { return ++nvidia_disablings, nvidia_disabling; }}));
    REQUIRE(drivers.add({"ascend", [this] { return ascend_state; }}));
  }
};

}  // namespace

TEST_CASE_METHOD(machine, "exactly one driver must be active", "[drivers]") {
  SECTION("1: the only active one is selected") {
    nvidia_state = driver_state::inactive;
    CHECK(text(drivers.select()) == "ascend");
  }
  SECTION("2: none is active") {
    nvidia_state = ascend_state = driver_state::inactive;
    CHECK(text(drivers.select()) == "0 drivers are active, and exactly one must be (registered: nvidia, ascend)");
    CHECK(text(ascend::driver_registry{}.select()).ends_with("(none is registered)"));
  }
  SECTION("3: several are active") {
    CHECK(text(drivers.select()) == "2 drivers are active, and exactly one must be: nvidia, ascend");
  }
  SECTION("4 and 5: a disabled driver is inactive, and is not probed") {
    CHECK(*drivers.disable("nvidia") == disable_outcome::disabled);
    CHECK(text(drivers.select()) == "ascend");
    ascend_state = driver_state::inactive;
    CHECK(text(drivers.select()).ends_with("(registered: nvidia [disabled], ascend)"));
    CHECK(nvidia_probes == 0);
  }
  SECTION("6: disabling an absent driver changes nothing") {
    CHECK(to_string(*drivers.disable("amd")) == "absent");
    CHECK(text(drivers.select()).starts_with("2 drivers"));
    REQUIRE(drivers.add({"amd", [] { return driver_state::active; }}));
    CHECK(text(drivers.select("amd")) == "amd");
  }
  SECTION("7: disabling twice is as once") {
    REQUIRE(drivers.disable("nvidia"));
    CHECK(to_string(*drivers.disable("nvidia")) == "already disabled");
    CHECK(nvidia_disablings == 1);
    CHECK(text(drivers.select()) == "ascend");
  }
  SECTION("8: a failure to disable is seen") {
    nvidia_disabling = error{"it is read-only"};
    const auto outcome = drivers.disable("nvidia");
    REQUIRE(!outcome);
    CHECK(outcome.error().message == "driver 'nvidia' could not be disabled: it is read-only");
    CHECK(text(drivers.select()).starts_with("2 drivers"));
  }
  SECTION("9: a failed probe is not taken for inactive") {
    nvidia_state = error{"no answer"};
    CHECK(text(drivers.select()) == "driver 'nvidia' could not be probed: no answer");
    CHECK(text(drivers.select("nvidia")) == text(drivers.select()));
    CHECK(text(drivers.select("ascend")) == "ascend");
  }
  SECTION("10: by name") {
    CHECK(text(drivers.select("nvidia")) == "nvidia");
    CHECK(text(drivers.select("acsend")) ==
          "driver 'acsend' is not registered (registered: nvidia, ascend); did you mean ascend?");
    ascend_state = driver_state::inactive;
    CHECK(text(drivers.select("ascend")) == "driver 'ascend' is not active");
    REQUIRE(drivers.disable("nvidia"));
    CHECK(text(drivers.select("nvidia")) == "driver 'nvidia' is disabled");
  }
  SECTION("11: the next selection sees a later change") {
    ascend_state = driver_state::inactive;
    CHECK(text(drivers.select()) == "nvidia");
    REQUIRE(drivers.disable("nvidia"));
    CHECK(text(drivers.select()).starts_with("0 drivers"));
  }
  SECTION("a driver needs a new name and a probe") {
    const auto probe = [] { return driver_state::active; };
    CHECK(!drivers.add({"ascend", probe}));
    CHECK(!drivers.add({"", probe}));
    CHECK(!drivers.add({"amd", {}}));
    CHECK(drivers.names() == std::vector<std::string>{"nvidia", "ascend"});
  }
}

TEST_CASE("the probes look for numbered device files", "[drivers]") {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / ("npufuse-probes-" + std::to_string(std::random_device{}()));
  const auto touch = [&](const char* name) { REQUIRE(std::ofstream(root / name).good()); };
  ascend::driver_registry drivers;
  REQUIRE(drivers.add({"ascend", ascend::ascend_probe(root)}));
  REQUIRE(drivers.add({"nvidia", ascend::nvidia_probe(root)}));
  CHECK(text(drivers.select()).starts_with("0 drivers"));

  fs::create_directories(root);
  touch("dev");
  CHECK(text(drivers.select()).starts_with("driver 'ascend' could not be probed: cannot list"));
  fs::remove(root / "dev");
  fs::create_directory(root / "dev");
  for (const char* name : {"dev/davinci_manager", "dev/davinci", "dev/nvidiactl", "dev/nvidia0.old"}) touch(name);
  CHECK(text(drivers.select()).starts_with("0 drivers"));
  touch("dev/davinci12");
  CHECK(text(drivers.select()) == "ascend");
  touch("dev/nvidia0");
  CHECK(text(drivers.select()).starts_with("2 drivers"));
  fs::remove_all(root);
}

TEST_CASE("only whole CUDA device names are mapped, and mapping twice is as once", "[mapping]") {
  using ascend::device;
  const ascend::device_pairs changed = {{"cuda", "npu"},
                                        {"cuda:3", "npu:3"},
                                        {"cuda:10", "npu:10"},
                                        {device{"cuda", 2}, device{"npu", 2}},
                                        {device{"cuda"}, device{"npu"}},
                                        {0, "npu:0"}};
  for (const auto& [from, to] : changed) {
    CHECK(ascend::map_device(from) == to);
    CHECK(ascend::map_device(to) == to);
  }
  const std::vector<ascend::device_spec> kept = {true,        false,    -1,      "cpu",     "npu:0",
                                                 "meta",      "CUDA",   "",      "cuda:1x", "cuda_model.pt",
                                                 "barracuda", "cuda:x", "cuda:", "cuda:-1", device{"cpu", 0}};
  CHECK(ascend::map_devices(kept) == kept);
  CHECK(ascend::map_devices({"cuda:1", "cpu", 2}) == std::vector<ascend::device_spec>{"npu:1", "cpu", "npu:2"});
  CHECK(ascend::map_device_pairs({{"cuda:0", "cuda:1"}, {"npu:0", "cpu"}}) ==
        ascend::device_pairs{{"npu:0", "npu:1"}, {"npu:0", "cpu"}});

  const std::pair<const char*, const char*> backends[] = {{"nccl", "hccl"},
                                                          {"cpu:gloo,cuda:nccl", "cpu:gloo,npu:hccl"},
                                                          {"cpu:gloo, cuda:gloo,", "cpu:gloo, npu:gloo,"},
                                                          {"barracuda:nccl2", "barracuda:nccl2"},
                                                          {"", ""}};
  for (const auto& [from, to] : backends) {
    CHECK(ascend::map_collective_backend(from) == to);
    CHECK(ascend::map_collective_backend(to) == to);
  }
}

TEST_CASE("an argument is mapped only where it names a device", "[mapping]") {
  using texts = std::vector<std::string>;
  using integers = std::vector<std::int64_t>;
  const struct {
    ascend::argument_place place;
    attribute value;
    std::optional<attribute> expected{};
  } cases[] = {
      {{"zeros", "device"}, "cuda:1", "npu:1"},
      {{"zeros", "device"}, 1, "npu:1"},
      {{"zeros", "device"}, true},
      {{"zeros", "device"}, -1},
      {{"zeros", "device"}, "cpu"},
      {{"zeros", "device"}, attribute::unknown()},
      {{"autocast", "device_type"}, "cuda", "npu"},
      {{"init", "device_id"}, 3, "npu:3"},
      {{"load", "map_location"}, texts{"cuda:0", "cpu"}, texts{"npu:0", "cpu"}},
      {{"load", "path"}, "cuda"},
      {{"load", ""}, "cuda_model.pt"},
      {{"load", ""}, "cuda", "npu"},
      {{"zeros", ""}, 2},
      {{"to", ""}, 2, "npu:2"},
      {{"to", "copy"}, 1},
      {{"parallel", "device_ids"}, integers{0, 1}},
      {{"parallel", "device_ids"}, texts{"cuda:0"}, texts{"npu:0"}},
      {{"to_empty", "device_ids"}, integers{0, 1}, texts{"npu:0", "npu:1"}},
      {{"all_reduce", "backend"}, "nccl", "hccl"},
      {{"to", "backend"}, 1},
  };
  for (const auto& [place, value, expected] : cases) {
    INFO(place.op << ' ' << place.name << ' ' << to_string(value));
    CHECK(ascend::map_device_argument(place, value) == expected);
    if (expected) CHECK(!ascend::map_device_argument(place, *expected));
  }
}
