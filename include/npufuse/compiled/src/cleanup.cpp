// The portable cleanup passes.
#include <npufuse/compiled/passes.hpp>
#include <npufuse/nn/cleanup_passes.hpp>

void npufuse::compiled::add_cleanup_passes(pipeline& passes) { nn::add_cleanup_passes(passes); }
