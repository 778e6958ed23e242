// Joins the runs of Ascend passes that the shards compile.
#include <cstddef>
#include <utility>

#include <npufuse/compiled/detail/ascend_passes.hpp>

namespace npufuse::compiled {

namespace {

void add_from_shards(pipeline& passes, detail::pass_family family) {
  [&]<std::size_t... Shard>(std::index_sequence<Shard...>) {
    (detail::add_ascend_shard<Shard>(passes, family), ...);
  }(std::make_index_sequence<detail::ascend_shards>{});
}

}  // namespace

void add_cann_passes(pipeline& passes) { add_from_shards(passes, detail::pass_family::cann); }
void add_ascend_passes(pipeline& passes) { add_from_shards(passes, detail::pass_family::ascend); }
void add_transfer_pass(pipeline& passes) { add_from_shards(passes, detail::pass_family::transfer); }

}  // namespace npufuse::compiled
