// One run of the Ascend passes.
#include <npufuse/compiled/detail/ascend_shard.hpp>

template void npufuse::detail::add_ascend_shard<1>(compiled::pipeline&, pass_family);
