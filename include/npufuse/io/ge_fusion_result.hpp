// GE's `fusion_result.json`: how often each pass matched and took effect.
//
//   const io::fusion_count counts[] = {{.name = "SoftmaxGradExtFusionPass", .matched = 2, .applied = 1}};
//   const auto saved = io::write_file("fusion_result.json", io::fusion_result_json(counts));
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

#include <nlohmann/json.hpp>

#include <npufuse/io/ge_pass_data.hpp>

namespace npufuse::io {

/// Give it the passes that ran. Counts under one name are summed. With none, the result is an empty object.
inline std::string fusion_result_json(std::span<const fusion_count> counts, std::size_t session = 0,
                                      std::size_t graph_id = 0) {
  std::map<std::string, fusion_count> totals;
  for (const fusion_count& count : counts) {
    totals[count.name].matched += count.matched;
    totals[count.name].applied += count.applied;
  }
  const std::string key = "session_and_graph_id_" + std::to_string(session) + '_' + std::to_string(graph_id);
  nlohmann::json root = nlohmann::json::object();
  for (const auto& [name, total] : totals) {
    nlohmann::json& entry = root[key]["graph_fusion"][name];
    entry["effect_times"] = std::to_string(total.applied);
    entry["match_times"] = std::to_string(total.matched);
  }
  return root.dump(4, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace npufuse::io
