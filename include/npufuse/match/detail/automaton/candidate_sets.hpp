// The sets of variants that fit at a node. The automaton gives the set whose ops fit. If some of its variants need a
// certain number or attribute, the set has a question, and the answer leads to a smaller set. That step too is worked
// out on first use, so rules that differ only in a literal cost one look-up, however many they are.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <npufuse/match/detail/automaton/interner.hpp>
#include <npufuse/match/detail/automaton/skeletons.hpp>
#include <npufuse/match/detail/function_ref.hpp>

namespace npufuse::detail {

struct candidate_set {
  static constexpr std::uint32_t no_question = ~0U;

  std::uint64_t comparisons = 0;  // all that any variant needs
  std::uint32_t first = 0;        // where its variants are stored
  std::uint32_t count = 0;
  std::uint32_t question = no_question;
  std::uint16_t opened = 0;        // a bit for each position whose operands those comparisons read
  bool has_unconditional = false;  // some variant needs no comparison
};

/// Set 0 is empty.
class candidate_sets {
 public:
  explicit candidate_sets(const skeletons& rules) : rules_(rules) {}

  const candidate_set& operator[](std::uint32_t number) const { return sets_[number]; }
  /// Places in the skeletons' `variants`, in ascending order. Valid until a set is added.
  interner::words variants_of(std::uint32_t number) const {
    return {members_.all().data() + sets_[number].first, sets_[number].count};
  }
  void prefetch(std::uint32_t number) const { __builtin_prefetch(variants_of(number).data()); }

  /// The set of these variants, of which the questions before `asked` are settled. It may change `variants`.
  std::uint32_t number_of(std::vector<std::uint32_t>& variants, std::uint32_t asked = 0) {
    if (variants.empty() && !sets_.empty()) return 0;
    candidate_set set{.first = static_cast<std::uint32_t>(members_.all().size()),
                      .count = static_cast<std::uint32_t>(variants.size())};
    for (const std::uint32_t index : variants) {
      const skeletons::variant& member = rules_.variants[index];
      set.comparisons |= member.comparisons;
      set.has_unconditional |= member.comparisons == 0;
      for (const skeletons::requirement& one : rules_.requirements_of(index)) {
        if (one.question >= asked) set.question = std::min(set.question, one.question);
      }
    }
    variants.push_back(set.question);
    const std::uint32_t number = members_.number_of(variants);
    if (number < sets_.size()) return number;
    for (std::uint64_t bits = set.comparisons; bits != 0; bits &= bits - 1) {
      set.opened |= rules_.comparisons[static_cast<std::size_t>(std::countr_zero(bits))].opened;
    }
    sets_.push_back(set);
    count_bytes();
    return number;
  }

  /// The set that is left if the value in question has this number, or is no number.
  std::uint32_t narrow(std::uint32_t set, const std::optional<number>& found) {
    key_.assign(1, set);
    if (found) {
      const number_type type = found->type();
      append(std::uint64_t{type.width} << 32U | type.exponent_bits << 8U | static_cast<std::uint32_t>(type.kind));
      for (std::size_t i = 0; i < found->word_count(); ++i) append(found->word(i));
    }
    return narrow_by_key([&](const skeletons::requirement& one) {
      if (one.number == nullptr) return found.has_value();
      // Lanes that differ are no number, but can all lie within a tolerance.
      return found ? one.number->matches(*found) : !one.number->is_exact();
    });
  }

  /// The set that is left if the node in question has this attribute.
  std::uint32_t narrow(std::uint32_t set, const attribute& found) {
    key_.assign(1, set);
    if (!append(found)) return skip_question(set);
    return narrow_by_key([&](const skeletons::requirement& one) {
      return one.expected != nullptr ? found == *one.expected : found.is_text(one.text);
    });
  }

  /// The same variants, for when the question cannot be answered.
  std::uint32_t skip_question(std::uint32_t set) {
    key_ = {set, 0};  // no answer makes a key of two words
    return narrow_by_key([](const skeletons::requirement& /*one*/) { return true; });
  }

  std::size_t bytes() const { return bytes_; }

  void clear() {
    members_ = answers_ = {};
    sets_.clear();
    narrowed_.clear();
    key_.clear();
    number_of(key_);
  }

 private:
  void append(std::uint64_t bits) {
    key_.push_back(static_cast<std::uint32_t>(bits));
    key_.push_back(static_cast<std::uint32_t>(bits >> 32U));
  }
  void append(std::string_view text) {
    key_.push_back(static_cast<std::uint32_t>(text.size()));
    for (const char letter : text) key_.push_back(static_cast<unsigned char>(letter));
  }
  /// Attributes with one key are equal to the same things. False for the kinds that rules seldom test, and for long
  /// ones.
  bool append(const attribute& found) {
    enum : std::uint8_t { absent, integer, real, text, integers };
    constexpr std::size_t longest = 64;
    append(found.enumerator_name());
    if (found.is_absent()) {
      key_.push_back(absent);
    } else if (found.as_int() || found.as_float()) {
      key_.push_back(found.as_int() ? integer : real);
      append(found.as_int() ? static_cast<std::uint64_t>(*found.as_int())
                            : std::bit_cast<std::uint64_t>(*found.as_float()));
    } else if (found.as_string() != nullptr && found.as_string()->size() <= longest) {
      key_.push_back(text);
      append(std::string_view(*found.as_string()));
    } else if (found.as_ints() != nullptr && found.as_ints()->size() <= longest) {
      key_.push_back(integers);
      for (const std::int64_t one : *found.as_ints()) append(static_cast<std::uint64_t>(one));
    } else {
      return false;
    }
    return true;
  }

  /// `key_` holds a set and the answer to its question.
  std::uint32_t narrow_by_key(function_ref<bool, const skeletons::requirement&> is_met) {
    const std::uint32_t answer = answers_.number_of(key_);
    if (answer < narrowed_.size()) return narrowed_[answer];
    const std::uint32_t set = key_[0];
    const std::uint32_t question = sets_[set].question;
    key_.clear();
    for (const std::uint32_t index : variants_of(set)) {
      bool is_left = true;
      for (const skeletons::requirement& one : rules_.requirements_of(index)) {
        is_left = is_left && (one.question != question || is_met(one));
      }
      if (is_left) key_.push_back(index);
    }
    narrowed_.push_back(number_of(key_, question + 1));
    count_bytes();
    return narrowed_.back();
  }

  void count_bytes() {
    bytes_ = members_.bytes() + answers_.bytes() + sizeof(candidate_set) * sets_.size() + 4 * narrowed_.size();
  }

  const skeletons& rules_;
  interner members_;  // a set's variants, and then its question
  std::vector<candidate_set> sets_;
  interner answers_;
  std::vector<std::uint32_t> narrowed_;  // for each of those, the set that it leaves
  std::vector<std::uint32_t> key_;
  std::size_t bytes_ = 0;
};

}  // namespace npufuse::detail
