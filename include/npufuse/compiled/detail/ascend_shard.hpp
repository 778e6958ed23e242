// The definition of `add_ascend_shard`, for the sources that instantiate it.
#pragma once

#include <cstddef>

#include <npufuse/ascend/detail/pass_list.hpp>
#include <npufuse/compiled/detail/ascend_passes.hpp>

namespace npufuse::detail {

template <std::size_t Shard>
void add_ascend_shard(compiled::pipeline& passes, pass_family family) {
  static_assert(Shard < ascend_shards, "raise ascend_shards");
  constexpr std::size_t first = ascend_pass_facts.size() * Shard / ascend_shards;
  constexpr std::size_t end = ascend_pass_facts.size() * (Shard + 1) / ascend_shards;
  for_each_ascend_pass<first, end>([&]<ascend_pass Pass>(Pass) {
    if (Pass::facts.family == family) passes.add(make_ascend_pass<ir::graph, Pass>());
  });
}

}  // namespace npufuse::detail
