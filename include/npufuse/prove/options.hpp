// How rules are checked.
//
//   constexpr nf::rule_text meanings = "Average: avg(x, y) => (x & y) + lshr(x ^ y, 1);";
//   prove::test_rule(rules, {.definitions = meanings});
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <npufuse/core/host_operators.hpp>
#include <npufuse/rewrite/detail/rule_collection.hpp>

namespace npufuse::detail::proving {

/// The data of a set's rules, with a copy of the set.
class shared_rule_data {
 public:
  shared_rule_data() = default;
  template <rule_source Rules>
  shared_rule_data(const Rules& source) {
    struct owner {
      Rules copy;
      rule_collection all{};
    };
    const std::shared_ptr<owner> made(new owner{source});
    made->all.add(made->copy);
    rules = made->all.index.rules;
    owner_ = made;
  }

  std::vector<const rule_data*> rules;

 private:
  std::shared_ptr<const void> owner_;
};

}  // namespace npufuse::detail::proving

namespace npufuse::prove {

struct options {
  /// Any rules. Each gives a meaning to an op of your own: its pattern is that op alone, on distinct variables, and its
  /// replacement says the same in ops that are known, or that an earlier rule defines.
  npufuse::detail::proving::shared_rule_data definitions{};
  /// How the host's integers divide and overflow.
  integer_rules integers{};
  /// For each type, where there are too many values to try them all. A tensor rule gets a tenth as many graphs.
  std::size_t trials = 1000;
  std::uint64_t seed = 1;
};

}  // namespace npufuse::prove
