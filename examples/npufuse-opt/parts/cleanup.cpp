#include <npufuse/nn/cleanup_passes.hpp>

#include "parts/passes.hpp"

void opt::add_cleanup_passes(pipeline& passes) { npufuse::nn::add_cleanup_passes(passes); }
