// The numerical check.
#include <npufuse/compiled/verify.hpp>
#include <npufuse/verify/check.hpp>

npufuse::compiled::checker npufuse::compiled::make_checker() { return verify::checker{}; }
