// The Ascend passes that CANN lacks. They run after CANN's passes, so that those see the graph first.
//
//   ascend::add_cann_passes(passes);   // from cann_passes.hpp
//   ascend::add_ascend_passes(passes);
#pragma once

#include <npufuse/ascend/detail/pass_list.hpp>
#include <npufuse/ascend/settings.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace npufuse::ascend {

template <host_with_editing G>
void add_ascend_passes(pipeline<G, settings>& passes) {
  npufuse::detail::add_family<npufuse::detail::pass_family::ascend>(passes);
}

}  // namespace npufuse::ascend
