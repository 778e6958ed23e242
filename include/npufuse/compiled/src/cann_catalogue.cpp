// CANN's passes that work on GE's own ops. They share most of their helpers, so one file costs less than several.
#include <npufuse/ascend/detail/cann_catalogue.hpp>
#include <npufuse/compiled/detail/ascend_passes.hpp>

namespace npufuse::detail {

std::span<const pass_facts> catalogue_facts() { return cann::catalogue::facts; }
void add_catalogue(compiled::pipeline& passes) { cann::catalogue::add_to(passes); }

}  // namespace npufuse::detail
