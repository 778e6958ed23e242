// Arithmetic on dims. A result that is not a number is a symbol named after how it was computed, so the same
// computation gives the same symbol wherever and whenever it is done.
//
//   const dim_algebra math{call.facts};
//   const dim rows = math.product(batch, sequence);   // math.quotient(rows, batch) is `sequence` again
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

/// What one run of inference has learned about the symbols of `owner`.
struct dim_facts {
  /// Sorted.
  using symbols = std::vector<std::uint32_t>;
  struct monomial {
    std::int64_t coefficient = 1;
    symbols factors{};
  };

  ir::graph& owner;
  std::unordered_map<std::uint32_t, monomial> products{};
  std::unordered_map<std::uint32_t, symbols> broadcasts{};
  /// For min(s, n) with a number n >= 1, the symbol s: broadcasting the two gives s, or fails.
  std::unordered_map<std::uint32_t, std::uint32_t> clamped{};
};

/// Without facts it computes with numbers only. What overflows is unknown.
class dim_algebra {
 public:
  explicit dim_algebra(dim_facts* facts) : facts_(facts) {}

  /// The symbol for a result that depends on nothing but `operands`; `function` tells such results apart.
  dim derived(char function, std::initializer_list<ir::term> operands) const {
    if (facts_ == nullptr) return {};
    std::string name{'\0', function};
    for (const ir::term& operand : operands) {
      if (operand.is_unknown()) return {};
      name += operand.number ? 'n' : 's';
      append(name, operand.number ? *operand.number : operand.extent.symbol_id());
    }
    return facts_->owner.symbolic_dim(name);
  }

  dim sum(dim a, dim b) const {
    if (a == 0 || b == 0) return a == 0 ? b : a;
    if (a.is_static() && b.is_static()) return a.size() > INT64_MAX - b.size() ? dim{} : dim{a.size() + b.size()};
    if (a == b) return product(a, 2);
    order(a, b);
    return derived('+', {a, b});
  }

  dim product(dim a, dim b) const { return product(dims{a, b}); }
  dim product(std::span<const dim> extents) const {
    const auto whole = expand(extents);
    return whole ? symbol_for(*whole) : dim{};
  }

  /// The product of `above` over that of `below`, which is taken not to be 0; unknown unless it divides evenly.
  dim quotient(std::span<const dim> above, std::span<const dim> below) const {
    const auto top = expand(above);
    const auto bottom = expand(below);
    if (!top || !bottom || bottom->coefficient == 0 || top->coefficient % bottom->coefficient != 0) return {};
    if (!std::includes(top->factors.begin(), top->factors.end(), bottom->factors.begin(), bottom->factors.end())) {
      return {};
    }
    monomial rest{top->coefficient / bottom->coefficient};
    std::set_difference(top->factors.begin(), top->factors.end(), bottom->factors.begin(), bottom->factors.end(),
                        std::back_inserter(rest.factors));
    return symbol_for(rest);
  }
  /// Rounds down.
  dim quotient(dim a, dim b) const {
    if (a.is_static() && b.is_static()) return b == 0 ? dim{} : dim{a.size() / b.size()};
    const dim even = quotient(std::span(&a, 1), std::span(&b, 1));
    return even.is_unknown() ? derived('/', {a, b}) : even;
  }

  /// Whether the product of `extents` is 0 whenever the symbol `part` is.
  bool vanishes_with(std::span<const dim> extents, dim part) const {
    const auto whole = expand(extents);
    const auto own = expand(std::span(&part, 1));
    return whole && own &&
           std::includes(whole->factors.begin(), whole->factors.end(), own->factors.begin(), own->factors.end());
  }

  dim minimum(dim a, dim b) const {
    if (a.is_static() && b.is_static()) return std::min(a.size(), b.size());
    if (a == b) return a;
    order(a, b);
    const dim least = derived('<', {a, b});
    if (least.is_symbol() && a.size() >= 1) facts_->clamped[least.symbol_id()] = b.symbol_id();
    return least;
  }

  /// Empty if the two cannot be broadcast. A symbol may stand for 1, so two symbols give a third.
  std::optional<dim> broadcast(dim a, dim b) const {
    if (a == b || b == 1) return a;
    if (a == 1) return b;
    if (a.is_static() && b.is_static()) return std::nullopt;
    if (a.is_static() || b.is_static()) return a.is_static() ? a : b;
    if (a.is_unknown() || b.is_unknown() || facts_ == nullptr) return dim{};
    symbols all;
    for (const dim side : {a, b}) {
      const auto found = facts_->broadcasts.find(side.symbol_id());
      for (const std::uint32_t id : found == facts_->broadcasts.end() ? symbols{side.symbol_id()} : found->second) {
        if (!std::binary_search(all.begin(), all.end(), id)) insert(all, id);
      }
    }
    symbols kept;
    for (const std::uint32_t id : all) {
      const auto found = facts_->clamped.find(id);
      if (found == facts_->clamped.end() || !std::binary_search(all.begin(), all.end(), found->second)) {
        kept.push_back(id);
      }
    }
    if (kept.size() == 1) return dim::symbol(kept[0]);
    const dim made = named('|', 0, kept);
    if (made.is_symbol()) facts_->broadcasts.try_emplace(made.symbol_id(), std::move(kept));
    return made;
  }

 private:
  using monomial = dim_facts::monomial;
  using symbols = dim_facts::symbols;
  // Bounds the work on a graph that squares a dim again and again.
  static constexpr std::size_t most_symbols = 16;

  static void order(dim& a, dim& b) {
    if (a.is_symbol() && (!b.is_symbol() || b.symbol_id() < a.symbol_id())) std::swap(a, b);
  }
  static void insert(symbols& into, std::uint32_t id) {
    into.insert(std::upper_bound(into.begin(), into.end(), id), id);
  }
  static void append(std::string& name, std::int64_t number) {
    name.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  dim named(char function, std::int64_t number, const symbols& ids) const {
    if (ids.size() > most_symbols) return {};
    std::string name{'\0', function};
    append(name, number);
    for (const std::uint32_t id : ids) append(name, id);
    return facts_->owner.symbolic_dim(name);
  }

  std::optional<monomial> expand(std::span<const dim> extents) const {
    if (std::find(extents.begin(), extents.end(), dim{0}) != extents.end()) return monomial{0};
    monomial whole;
    for (const dim extent : extents) {
      std::int64_t coefficient = extent.size();
      if (!extent.is_static()) {
        if (extent.is_unknown() || facts_ == nullptr) return std::nullopt;
        const auto found = facts_->products.find(extent.symbol_id());
        const monomial own = found == facts_->products.end() ? monomial{1, {extent.symbol_id()}} : found->second;
        coefficient = own.coefficient;
        for (const std::uint32_t id : own.factors) insert(whole.factors, id);
      }
      if (__builtin_mul_overflow(whole.coefficient, coefficient, &whole.coefficient)) return std::nullopt;
    }
    return whole;
  }

  dim symbol_for(const monomial& whole) const {
    if (whole.factors.empty()) return whole.coefficient;
    if (whole.coefficient == 1 && whole.factors.size() == 1) return dim::symbol(whole.factors[0]);
    const dim made = named('*', whole.coefficient, whole.factors);
    if (made.is_symbol()) facts_->products.try_emplace(made.symbol_id(), whole);
    return made;
  }

  dim_facts* facts_;
};

}  // namespace npufuse::detail
