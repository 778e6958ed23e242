// The list of Ascend passes, for code that should not have to parse them all.
#pragma once

#include <cstddef>
#include <span>

#include <npufuse/ascend/detail/pass_facts.hpp>
#include <npufuse/compiled/passes.hpp>

namespace npufuse::detail {

/// Those of `cann::catalogue`, then `ascend_pass_facts`.
std::span<const pass_facts> compiled_pass_facts();

/// The `facts` and `add_to` of `cann::catalogue`.
std::span<const pass_facts> catalogue_facts();
void add_catalogue(compiled::pipeline& passes);
/// `ascend_pass_facts`.
std::span<const pass_facts> listed_facts();

/// The list is cut into this many runs of passes, and src/ascend_shard_N.cpp compiles run N. To split the work further,
/// raise the number and add such a file.
inline constexpr std::size_t ascend_shards = 2;

/// Adds the passes of that run that are in `family`.
template <std::size_t Shard>
void add_ascend_shard(compiled::pipeline& passes, pass_family family);

}  // namespace npufuse::detail
