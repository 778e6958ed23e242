// Matches one case's pattern against an expression that is itself made of pieces: a sample that the lint rewrites, or
// another rule's pattern. It succeeds only if the pattern matches every graph that the expression stands for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <npufuse/prove/detail/rule_case.hpp>

namespace npufuse::detail::proving {

class piece_matcher {
 public:
  using next_step = std::function<bool()>;

  /// `subject` may grow while a match is being looked at.
  piece_matcher(std::span<const piece> pattern, const std::vector<piece>& subject)
      : pattern_(pattern), subject_(subject) {}

  /// For each piece of the pattern that is matched, the subject's.
  std::map<piece_id, piece_id> bound;
  /// For each name of an attribute, what the subject says of it. Empty for one that it does not set.
  std::map<std::string, std::optional<setting>> attributes;

  /// A quick test of the top levels, which every match passes. The lint compares each rule with many others.
  bool may_match(piece_id wanted, piece_id found, int levels = 4) const {
    const piece& here = pattern_[wanted];
    if (!fits(here, subject_[found])) return false;
    const std::vector<piece_id>& given = subject_[found].operands;
    if (levels == 0 || here.kind != piece_kind::op || given.size() > 3) return true;
    for (std::size_t i = 0; i < given.size(); ++i) {
      const auto takes = [&](piece_id one) { return may_match(here.operands[i], one, levels - 1); };
      if (here.commutes ? std::ranges::none_of(given, takes) : !takes(given[i])) return false;
    }
    return true;
  }

  /// Calls `accept` for each binding, until it returns true. It gives up after a fixed number of steps.
  bool match(piece_id wanted, piece_id found, const next_step& accept) {
    if (const auto known = bound.find(wanted); known != bound.end()) return known->second == found && accept();
    if (++steps_ > most_steps || !fits(pattern_[wanted], subject_[found])) return false;
    const auto saved = attributes;
    bound[wanted] = found;
    const piece& here = pattern_[wanted];
    if (here.operands.empty() && here.kind != piece_kind::op
            ? accept()
            : takes_settings(here, subject_[found]) && match_op(here, found, accept))
      return true;
    bound.erase(wanted);
    attributes = saved;
    return false;
  }

 private:
  static constexpr std::size_t most_steps = 5000;

  bool fits(const piece& wanted, const piece& found) const {
    for (const value_test& test : wanted.tests) {
      if (std::none_of(found.tests.begin(), found.tests.end(),
                       [&](const value_test& own) { return own.text == test.text; }))
        return false;
    }
    if (wanted.kind == piece_kind::variable) return found.kind != piece_kind::absent;
    if (wanted.is_constant()) {
      if (!found.is_constant() || found.breadth > wanted.breadth) return false;
      if (wanted.kind == piece_kind::constant) return true;
      if (wanted.exact) return wanted.exact == found.exact;
      return found.exact ? wanted.value.matches(*found.exact)
                         : found.kind == piece_kind::literal && wanted.value == found.value;
    }
    if (wanted.kind != found.kind || wanted.result != found.result || wanted.operands.size() != found.operands.size())
      return false;
    return wanted.name == found.name || (wanted.name.empty() && wanted.meaning == operation::none);
  }

  /// An attribute that the pattern says nothing of makes the engine refuse the match, unless it is a flag.
  bool takes_settings(const piece& wanted, const piece& found) {
    for (const setting& own : found.settings) {
      if (!is_flag(own.key) && wanted.find(own.key) == nullptr && wanted.find("") == nullptr) return false;
    }
    for (const setting& one : wanted.settings) {
      const setting* const own = found.find(one.key);
      if (one.how == setting::use::equals) {
        const bool is_unset_flag = own == nullptr && found.type && is_flag(one.key);
        if (!is_unset_flag && (own == nullptr || own->how != one.how)) return false;
        if (!((is_unset_flag ? attribute(false) : own->value) == one.value)) return false;
      } else if (one.how == setting::use::binds) {
        const auto [earlier, is_new] =
            attributes.try_emplace(one.name, own != nullptr ? std::optional(*own) : std::nullopt);
        if (is_new) continue;
        const std::optional<setting>& first = earlier->second;
        if (own == nullptr || !first || own->how != first->how || own->how == setting::use::waives) return false;
        if (own->how == setting::use::binds ? own->name != first->name : !(own->value == first->value)) return false;
      }
    }
    return true;
  }

  bool is_operator(const piece& wanted, operation meaning, const piece& found) const {
    if (!wanted.name.empty() || wanted.meaning == operation::none) return true;
    if (!found.type) return meaning == found.meaning && (found.kinds.bits & ~wanted.kinds.bits) == 0;
    const number_type type = *subject_[found.operands.back()].type;
    const bool has_kind = wanted.kinds.has(type.kind) || type.width == 1;
    return has_kind && on_kind(meaning, type.kind) != operation::none &&
           on_kind(meaning, type.kind) == on_kind(found.meaning, type.kind);
  }

  bool match_op(const piece& wanted, piece_id id, const next_step& accept) {
    const piece found = subject_[id];
    if (found.commutes && !wanted.commutes) return false;
    const bool is_mirrored = wanted.commutes && wanted.name.empty() && is_comparison(wanted.meaning);
    std::vector<std::size_t> order(found.operands.size());
    std::iota(order.begin(), order.end(), 0);
    const std::function<bool(std::size_t)> match_from = [&](std::size_t i) {
      return i == order.size() ? accept()
                               : match(wanted.operands[i], found.operands[order[i]], [&] { return match_from(i + 1); });
    };
    do {
      const operation meaning = is_mirrored && order[0] == 1 ? swapped_comparison(wanted.meaning) : wanted.meaning;
      if (is_operator(wanted, meaning, found) && match_from(0)) return true;
    } while (wanted.commutes && ++steps_ <= most_steps && std::next_permutation(order.begin(), order.end()));
    return false;
  }

  std::span<const piece> pattern_;
  const std::vector<piece>& subject_;
  std::size_t steps_ = 0;
};

}  // namespace npufuse::detail::proving
