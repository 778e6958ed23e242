// The rules of a set as the lint sees them: their cases, in the order in which the engine tries them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <npufuse/prove/detail/cases.hpp>

namespace npufuse::detail::proving {

struct lint_rule {
  const rule_data* data = nullptr;
  case_list cases;

  /// Whether the data tells all that it does at its one root.
  bool is_plain() const {
    return !cases.all.empty() && std::all_of(cases.all.begin(), cases.all.end(), [](const rule_case& one) {
      return !one.has_lambda && !one.copies_attributes && one.roots.size() == 1;
    });
  }
};

class lint_rules {
 public:
  std::vector<lint_rule> rules;

  explicit lint_rules(std::span<const rule_data* const> set) {
    for (const rule_data* const rule : set) rules.push_back({rule, cases_of(*rule, {.tries_orders = false})});
    std::stable_sort(rules.begin(), rules.end(),
                     [](const lint_rule& a, const lint_rule& b) { return a.data->priority > b.data->priority; });
    for (std::size_t place = 0; place < rules.size(); ++place) {
      if (!rules[place].is_plain()) continue;
      for (const rule_case& one : rules[place].cases.all) {
        std::vector<std::size_t>& list = by_root_[key_of(one.pieces[one.roots[0]])];
        if (list.empty() || list.back() != place) list.push_back(place);
      }
    }
  }

  /// The places of the plain rules that may match at this root, in order.
  std::vector<std::size_t> candidates(const piece& root) const {
    std::vector<std::size_t> found;
    for (const std::string& key : {key_of(root), std::string()}) {
      const auto list = by_root_.find(key);
      if (list == by_root_.end()) continue;
      const auto added = found.insert(found.end(), list->second.begin(), list->second.end());
      std::inplace_merge(found.begin(), added, found.end());
    }
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

 private:
  /// Equal for ops of which one may match the other, and empty for a root that matches any.
  static std::string key_of(const piece& root) {
    if (root.kind != piece_kind::op) return {};
    if (!root.name.empty() || root.meaning == operation::none) return root.name;
    if (is_comparison(root.meaning)) return " comparison";
    return ' ' +
           std::string(facts_of(sign_of(root.meaning) == sign_use::none ? root.meaning
                                                                        : with_sign(root.meaning, sign_use::of_type))
                           .name);
  }

  std::map<std::string, std::vector<std::size_t>> by_root_;
};

}  // namespace npufuse::detail::proving
