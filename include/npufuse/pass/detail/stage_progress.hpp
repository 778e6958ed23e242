// Tells a stage that is still making progress from passes that undo each other.
//
// Passes that undo each other replace the same few nodes again and again. Passes that work through a graph, a layer in
// each round, keep removing nodes that have been there from the start. There are only so many of those, so a stage that
// has to keep removing them must end.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include <npufuse/core/host_editing.hpp>
#include <npufuse/match/detail/handle_table.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class stage_progress {
 public:
  /// To be called after each round that changed the graph, counted from 0. True if the stage should be given up.
  bool is_stalled(G& graph, std::size_t round) {
    if (round < first_watched_round) return false;
    survey now;
    visit(graph, round == first_watched_round, now);
    if (round == first_watched_round || now.count < old_.count) last_progress_ = round;
    old_ = std::move(now);
    return round >= free_rounds && round - last_progress_ >= most_idle_rounds;
  }

 private:
  static constexpr std::size_t free_rounds = 32;
  static constexpr std::size_t most_idle_rounds = 16;
  /// Nearly every stage ends before this round, and so is never surveyed.
  static constexpr std::size_t first_watched_round = 8;

  /// The nodes that have been there since the first watched round.
  struct survey {
    std::vector<handle_table<G>> tables;  // for the graph and for each body, since each may number its own nodes
    std::size_t count = 0;
  };

  void visit(G& graph, bool all_are_old, survey& now) const {
    const std::size_t at = now.tables.size();
    now.tables.emplace_back();
    for (const node_t<G> node : graph_traits<G>::nodes(graph)) {
      if (!all_are_old && (at >= old_.tables.size() || old_.tables[at][node] == 0)) continue;
      now.tables[at].set(node, 1);
      ++now.count;
    }
    if constexpr (host_with_bodies<G>) {
      graph_traits<G>::for_each_body(graph, [&](G& body) { visit(body, all_are_old, now); });
    }
  }

  survey old_;
  std::size_t last_progress_ = 0;
};

}  // namespace npufuse::detail
