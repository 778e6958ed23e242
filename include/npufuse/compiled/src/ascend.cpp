// Joins CANN's catalogue and the runs of Ascend passes that the shards compile.
#include <cstddef>
#include <utility>
#include <vector>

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
void add_all_cann_passes(pipeline& passes) {
  detail::add_catalogue(passes);
  add_cann_passes(passes);
}
void add_ascend_passes(pipeline& passes) { add_from_shards(passes, detail::pass_family::ascend); }
void add_transfer_pass(pipeline& passes) { add_from_shards(passes, detail::pass_family::transfer); }

}  // namespace npufuse::compiled

std::span<const npufuse::detail::pass_facts> npufuse::detail::compiled_pass_facts() {
  static const std::vector<pass_facts> all = [] {
    std::vector<pass_facts> both(catalogue_facts().begin(), catalogue_facts().end());
    both.insert(both.end(), listed_facts().begin(), listed_facts().end());
    return both;
  }();
  return all;
}
