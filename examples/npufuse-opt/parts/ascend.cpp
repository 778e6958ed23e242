#include <npufuse/ascend/passes.hpp>
#include <npufuse/ascend/transfer.hpp>

#include "parts/passes.hpp"

void opt::add_ascend_passes(pipeline& passes) { npufuse::ascend::add_ascend_passes(passes); }
void opt::add_transfer_pass(pipeline& passes) { npufuse::ascend::add_transfer_pass(passes); }
