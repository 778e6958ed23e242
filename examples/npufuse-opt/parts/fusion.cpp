#include <npufuse/nn/fusion_passes.hpp>

#include "parts/passes.hpp"

void opt::add_fusion_passes(pipeline& passes) { npufuse::nn::add_fusion_passes(passes); }
