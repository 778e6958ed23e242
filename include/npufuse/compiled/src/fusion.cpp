// The portable fusion passes.
#include <npufuse/compiled/passes.hpp>
#include <npufuse/nn/fusion_passes.hpp>

void npufuse::compiled::add_fusion_passes(pipeline& passes) { nn::add_fusion_passes(passes); }
