// Any text is either refused as a switch file, or gives names that can be written to fusion_result.json.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include <npufuse/compiled/io.hpp>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto switches = npufuse::compiled::parse_fusion_switches({reinterpret_cast<const char*>(data), size});
  if (!switches) {
    if (npufuse::printable(switches.error().message) != switches.error().message) std::abort();
    return 0;
  }
  std::vector<npufuse::pass_report> counts;
  for (const auto& [name, on] : switches->passes) counts.push_back({{name, 1, on ? 1U : 0U}});
  npufuse::compiled::fusion_result_json(counts);
  return 0;
}
