// The numerical check.
#include <npufuse/compiled/verify.hpp>
#include <npufuse/verify/check.hpp>

npufuse::compiled::checker npufuse::compiled::make_checker() { return verify::checker{}; }

npufuse::compiled::checker npufuse::compiled::make_checker(double max_total_cost) {
  return verify::checker({.max_total_cost = max_total_cost});
}
