// GE's `fusion_result.json`: how often each pass matched and took effect.
//
//   const nf::pipeline_report done = passes.run(graph);
//   const auto saved = io::write_file("fusion_result.json", io::fusion_result_json(done.passes));
#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <map>
#include <string>

#include <nlohmann/json.hpp>

namespace npufuse::detail {

// The reports are in rewrite/ and pass/, on which io/ does not depend.
template <class Reports>
concept report_list = requires(const Reports& reports) {
  { std::begin(reports)->name } -> std::convertible_to<std::string>;
  { std::begin(reports)->matched } -> std::convertible_to<std::size_t>;
  { std::begin(reports)->applied } -> std::convertible_to<std::size_t>;
};

}  // namespace npufuse::detail

namespace npufuse::io {

/// Takes the `passes` of a `pipeline_report` or the `rules` of a `report`. Counts under one name are summed. With none,
/// the result is an empty object.
template <detail::report_list Reports>
std::string fusion_result_json(const Reports& reports, std::size_t session = 0, std::size_t graph_id = 0) {
  struct counts {
    std::size_t matched = 0;
    std::size_t applied = 0;
  };
  std::map<std::string, counts> totals;
  for (const auto& one : reports) {
    totals[one.name].matched += one.matched;
    totals[one.name].applied += one.applied;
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
