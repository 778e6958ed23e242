// The passes that simplify shapes, merge repeated nodes and fold constants into layers.
#include <npufuse/compiled/passes.hpp>
#include <npufuse/nn/simplification_passes.hpp>

void npufuse::compiled::add_simplification_passes(pipeline& passes) { nn::add_simplification_passes(passes); }
void npufuse::compiled::add_folding_passes(pipeline& passes) { nn::add_folding_passes(passes); }
