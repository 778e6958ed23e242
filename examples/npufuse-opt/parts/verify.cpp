#include "parts/verify.hpp"

#include <npufuse/verify/check.hpp>

opt::checker opt::make_checker() { return npufuse::verify::checker{}; }
