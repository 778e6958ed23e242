// Why a pattern does not match where one might expect it to. The interpreter runs it, with a trace of how far it got.
//
//   for (const nf::near_miss& miss : nf::explain(graph, pattern)) std::cout << nf::to_string(miss) << '\n';
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include <npufuse/match/detail/describe.hpp>
#include <npufuse/match/detail/lone_pattern.hpp>

namespace npufuse {

/// The `most` nearest misses of a pattern, nearest first.
template <class G, pattern P>
std::vector<near_miss> explain(const G& graph, const P& expr, std::size_t most = 10) {
  detail::nearest_misses nearest(most);
  if constexpr (detail::check_search<G, P>()) {
    const detail::resolved_names<G> names(graph, detail::outline_of<P>);
    detail::interpreted_pattern matcher(names.in(graph), expr, detail::without_context);
    nearest.add_unknown_ops(graph, matcher.data.view(), {});
    for (const node_t<G> root : detail::candidates<P>(graph, names)) {
      detail::trace<G> at;
      matcher.engine.tracer = &at;
      if (matcher.run(root, [](const auto& /*registers*/) { return true; })) continue;
      near_miss miss{};
      miss.nearness = matcher.gave_up() ? 1 : detail::nearness(at, matcher.code());
      if (!nearest.wants(miss.nearness)) continue;
      miss.root = detail::describe_node(graph, root);
      if (matcher.gave_up()) {
        miss.expected = detail::within_effort;
      } else {
        detail::describe_miss(graph, matcher.data, at, miss);
      }
      nearest.add(std::move(miss));
    }
  }
  return nearest.take();
}

}  // namespace npufuse
