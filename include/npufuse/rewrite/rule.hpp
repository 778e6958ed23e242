// Rules and rule sets. Both are constexpr values, tied to no host.
//
//   constexpr auto double_negation = nf::rule<"DoubleNegation">(Neg(Neg(x))).to(x);
//   constexpr auto fuse = nf::rule<"Swish">(Mul(x, Sigmoid(x)))
//       .when("x is a matrix", [](const auto& m) { return m.type(x).rank() == 2; })
//       .to([](const auto& m, auto& b) { return b.op("Swish", {m[x]}); });
//   constexpr auto add_add = nf::rule<"AddAdd">((x + c1) + c2).to(x + fold(c1 + c2));
//   constexpr auto all = nf::rules(fuse, double_negation);
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include <npufuse/match/detail/lone_pattern.hpp>
#include <npufuse/pattern/attributes.hpp>
#include <npufuse/rewrite/builder.hpp>
#include <npufuse/rewrite/detail/clauses.hpp>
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
  number_kinds over = infix::integers;
};

/// Fails to compile, with a message that names it, if there is a problem.
template <const diagnostic& Problem>
constexpr void require_none() {
  static_assert(sizeof(concerning<fixed_string<Problem.name.size() + 1>(Problem.name), Problem.kind>) != 0);
}

template <fixed_string Name, class Body, pattern P, class... Earlier>
inline constexpr diagnostic clause_problem = [] {
  const std::string_view defined[] = {clause_traits<Earlier>::name..., {}};
  if constexpr (pattern<Body>) return check_clause(Name.view(), parts_of<Body>.items, parts_of<P>.items, defined);
  return check_clause(Name.view(), nullptr, parts_of<P>.items, defined);
}();

template <pattern Made, pattern P, class... Clauses>
inline constexpr diagnostic names_problem = [] {
  const std::string_view defined[] = {clause_traits<Clauses>::name..., {}};
  return check_replacement_names(parts_of<Made>.items, parts_of<P>.items, defined);
}();

template <class Made>
inline constexpr unsigned features_of = 0;
template <pattern Made>
inline constexpr unsigned features_of<Made> = Made::features;

struct update_head {
  static constexpr part info = part{.kind = part_kind::update, .name = "update"};
};

/// `Guards` are its clauses, in order. `StatesKinds` says that it has said `over`.
template <pattern P, std::copy_constructible Replacement, bool StatesKinds, std::copy_constructible... Guards>
struct basic_rule {
  using pattern_type = P;
  using replacement_type = Replacement;
  static constexpr bool states_kinds = StatesKinds;
  static constexpr std::size_t clause_count = sizeof...(Guards);
  static constexpr bool has_lambdas = (clause_traits<Guards>::is_lambda || ...);
  static constexpr bool has_definitions = (!clause_traits<Guards>::name.empty() || ...);
  static constexpr unsigned features =
      ((P::features | features_of<Replacement>) | ... | clause_traits<Guards>::features);

  rule_options<P::size> options;
  P expr;
  pack<Guards...> guards;
  Replacement replacement;

  constexpr std::string_view name() const { return options.name; }

  /// Adds a guard: a term, `predicate(match)` or `predicate(match, context)`. Guards run in the order written. The
  /// label says what must hold; a report counts under it the matches for which it did not.
  template <std::copy_constructible Predicate>
  constexpr auto when(std::string_view label, Predicate predicate) const {
    if constexpr (pattern<Predicate>) {
      using term = std::remove_cvref_t<decltype(as_term(predicate))>;
      check_clause_type<"", term>();
      return with_clause(labelled_clause<term>{as_term(predicate), detail::label(label)});
    } else {
      return with_clause(guard<Predicate>{detail::label(label), predicate});
    }
  }

  /// Adds a guard that is a term, whose text is its label.
  template <pattern Term>
  constexpr auto when(const Term& condition) const {
    return with_term<"">(as_term(condition));
  }

  /// Sets a `computed` name for the later guards and the replacement: to a term, or to what `function(match)` or
  /// `function(match, context)` returns. If the term is undefined, or the function returns an empty `std::optional`,
  /// the rule declines.
  template <fixed_string Name, std::copy_constructible Body>
  constexpr auto let(expression<plain<part_kind::computed, Name>> /*name*/, const Body& body) const {
    if constexpr (pattern<Body>) {
      return with_term<Name>(as_term(body));
    } else if constexpr (std::is_arithmetic_v<Body>) {
      return with_term<Name>(as_pattern(body));
    } else {
      return with_term<Name>(body);
    }
  }

  /// The kinds of number that the pattern's operators apply to. The default is `infix::integers`.
  constexpr auto over(number_kinds kinds) const {
    basic_rule<P, Replacement, true, Guards...> wider{options, expr, guards, replacement};
    wider.options.over = kinds;
    return wider;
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
    if constexpr (std::is_arithmetic_v<Made>) {
      return to(as_pattern(made));
    } else {
      if constexpr (pattern<Made> && well_formed<P>) {
        if constexpr (replacement_problem<P, Made>.kind != pattern_error::none)
          require_none<replacement_problem<P, Made>>();
      }
      return basic_rule<P, Made, StatesKinds, Guards...>{options, expr, guards, made};
    }
  }

  /// In place of a replacement: keeps the root, and changes these of its operands and attributes, as in
  /// `update(input<1> = n, attr<"axis"> = 0)`.
  template <pattern... Changes>
  constexpr auto update(const Changes&... changes) const {
    return to(compose(update_head{}, changes...));
  }

  /// A `let` may follow `to`, so the names in the replacement's terms are checked once the rule is used.
  static constexpr void check_whole() {
    if constexpr ((features_of<Replacement> & feature::infix) != 0) {
      if constexpr (names_problem<Replacement, P, Guards...>.kind != pattern_error::none)
        require_none<names_problem<Replacement, P, Guards...>>();
    }
  }

 private:
  template <std::copy_constructible Clause>
  constexpr auto with_clause(const Clause& added) const {
    using longer = basic_rule<P, Replacement, StatesKinds, Guards..., Clause>;
    if constexpr (sizeof...(Guards) == 0) {
      return longer{options, expr, {{added}}, replacement};
    } else {
      return guards.apply(
          [&](const Guards&... earlier) { return longer{options, expr, {{earlier}..., {added}}, replacement}; });
    }
  }

  template <fixed_string Name, std::copy_constructible Body>
  static constexpr void check_clause_type() {
    if constexpr (clause_problem<Name, Body, P, Guards...>.kind != pattern_error::none)
      require_none<clause_problem<Name, Body, P, Guards...>>();
  }

  template <fixed_string Name, std::copy_constructible Body>
  constexpr auto with_term(const Body& body) const {
    check_clause_type<Name, Body>();
    return with_clause(term_clause<Name, Body>{body});
  }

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
template <pattern P, class Replacement, bool StatesKinds, class... Guards>
inline constexpr bool is_rule<basic_rule<P, Replacement, StatesKinds, Guards...>> = true;
/// A rule that needs no tables when it is used alone.
template <class T>
concept lone_rule = is_rule<T> && (T::features & feature::infix) == 0;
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
    return detail::basic_rule<P, detail::no_replacement, false>{{Name.view()}, expr, {}, {}};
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
