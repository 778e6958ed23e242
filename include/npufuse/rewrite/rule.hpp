// Rules and rule sets. Both are constexpr values, tied to no host.
//
//   constexpr auto double_negation = nf::rule<"DoubleNegation">(Neg(Neg(x))).to(x);
//   constexpr auto fuse = nf::rule<"Swish">(Mul(x, Sigmoid(x)))
//       .when("x is a matrix", [](const auto& m) { return m.type(x).rank() == 2; })
//       .to([](const auto& m, auto& b) { return b.op("Swish", {m[x]}); });
//   constexpr auto all = nf::rules(fuse, double_negation);
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <utility>

#include <npufuse/match/detail/lone_pattern.hpp>
#include <npufuse/rewrite/detail/replacement.hpp>

namespace npufuse {

namespace detail {

struct no_replacement {};

/// What a rule says besides its pattern, guards and replacement.
template <int Parts>
struct rule_options {
  std::string_view name;
  int priority = 0;
  std::array<bool, Parts> keeps{};  // for each part: whether its node may stay for outside readers
};

template <pattern P, std::copy_constructible Replacement, std::copy_constructible... Guards>
struct basic_rule {
  using pattern_type = P;
  using replacement_type = Replacement;
  static constexpr bool has_guards = sizeof...(Guards) != 0;

  rule_options<P::size> options;
  P expr;
  pack<Guards...> guards;
  Replacement replacement;

  constexpr std::string_view name() const { return options.name; }

  /// Adds a guard: `predicate(match)` or `predicate(match, context)`. Guards run in the order written. The label says
  /// what must hold; a report counts under it the matches for which it did not.
  template <std::copy_constructible Predicate>
  constexpr auto when(std::string_view label, Predicate predicate) const {
    return guards.apply([&](const Guards&... earlier) {
      return basic_rule<P, Replacement, Guards..., guard<Predicate>>{
          options, expr, {{earlier}..., {{detail::label(label), predicate}}}, replacement};
    });
  }

  /// Lets the nodes of these named parts, or with none named all inner nodes, have readers outside the match. They then
  /// stay in the graph, and the replacement does their work again.
  template <detail::name... Parts>
  constexpr basic_rule keep_escaping(Parts... /*parts*/) const {
    basic_rule keeping = *this;
    if constexpr (sizeof...(Parts) == 0) keeping.options.keeps.fill(true);
    (keeping.template keep<Parts>(), ...);
    return keeping;
  }

  /// At one root, rules are tried from the highest priority down, and equal ones in the order written. The default is
  /// 0.
  constexpr basic_rule priority(int level) const {
    basic_rule ranked = *this;
    ranked.options.priority = level;
    return ranked;
  }

  /// Gives the replacement: a pattern over the matched names, or a function of `(match, builder)` or `(match, builder,
  /// context)` that returns an operand, or a `std::array` with one for each root.
  template <std::copy_constructible Made>
  constexpr auto to(Made made) const {
    if constexpr (pattern<Made> && well_formed<P>) {
      if constexpr (constexpr diagnostic problem = replacement_problem<P, Made>; problem.kind != pattern_error::none) {
        static_assert(sizeof(concerning<fixed_string<problem.name.size() + 1>(problem.name), problem.kind>) != 0);
      }
    }
    return basic_rule<P, Made, Guards...>{options, expr, guards, made};
  }

 private:
  template <detail::name Part>
  constexpr void keep() {
    constexpr part name = Part::head_type::info;
    constexpr int slot = outline_of<P>.find(name, 0);
    static_assert(sizeof(concerning < fixed_string<name.name.size() + 1>(name.name),
                         slot < 0 ? pattern_error::unbound : pattern_error::none >) != 0);
    const outline_view parts = outline_of<P>.view();
    for (int at = 0; at < P::size; ++at) {
      for (int below = at; parts[at].slot == slot && below < parts.end(at); ++below)
        options.keeps[static_cast<std::size_t>(below)] = true;
    }
  }
};

/// It holds what it was joined from as that was given, so joining costs the compiler nothing for each rule inside.
template <class... Sources>
struct rule_set {
  pack<Sources...> sources;
};

template <class T>
inline constexpr bool is_rule = false;
template <pattern P, class Replacement, class... Guards>
inline constexpr bool is_rule<basic_rule<P, Replacement, Guards...>> = true;
template <class T>
inline constexpr bool is_rule_set = false;
template <class... Rules>
inline constexpr bool is_rule_set<rule_set<Rules...>> = true;

template <class T>
inline constexpr bool is_rule_text = false;
template <class T>
inline constexpr bool is_prepared = false;

template <bool... Each>
inline constexpr bool all_true =
    std::same_as<std::integer_sequence<bool, true, Each...>, std::integer_sequence<bool, Each..., true>>;

/// Lets the engine read rule text and prepared rules.
struct source_access {
  template <class Source>
  static decltype(auto) rules_of(const Source& source) {
    return source.contents();
  }
  template <auto Use, class Prepared, class Context, class Run>
  static auto run(const Prepared& rules, const Context& context, const Run& with_rules) {
    return rules.template run<Use>(context, with_rules);
  }
};

}  // namespace detail

/// A rule, a set of rules, rule text, or prepared rules.
template <class T>
concept rule_source = detail::is_rule<T> || detail::is_rule_set<T> || detail::is_rule_text<T> || detail::is_prepared<T>;

/// Starts a rule; finish it with `.to(replacement)`. It replaces the value that the pattern stands for.
template <detail::fixed_string Name, class P>
constexpr auto rule(P expr) {
  if constexpr (detail::check_pattern<P>()) {
    return detail::basic_rule<P, detail::no_replacement>{{Name.view()}, expr, {}, {}};
  } else {
    return rule<Name>(any);
  }
}

/// Joins any of those into one set.
template <class... Sources>
  requires detail::all_true<rule_source<Sources>...>  // not a constrained pack, of which clang takes at most 256
constexpr auto rules(const Sources&... sources) {
  return detail::rule_set<Sources...>{{{sources}...}};
}

}  // namespace npufuse
