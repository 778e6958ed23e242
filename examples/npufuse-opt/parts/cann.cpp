#include <npufuse/ascend/cann_passes.hpp>

#include "parts/passes.hpp"

void opt::add_cann_passes(pipeline& passes) { npufuse::ascend::add_cann_passes(passes); }
