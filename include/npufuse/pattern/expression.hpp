// A pattern is a tree of small constexpr values. Each `expression` has children and a head. The head's static `info`, a
// `part`, says which piece of the pattern language it is; the head may also hold numbers or a predicate.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include <npufuse/core/detail/operation.hpp>

namespace npufuse {

namespace detail {

/// A string literal as a template argument.
template <std::size_t Size>
struct fixed_string {
  char text[Size]{};

  constexpr fixed_string(const char (&from)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) text[i] = from[i];
  }
  constexpr explicit fixed_string(std::string_view from) {
    for (std::size_t i = 0; i < from.size() && i + 1 < Size; ++i) text[i] = from[i];
  }
  constexpr std::string_view view() const { return {text, Size - 1}; }
};

enum class part_kind : std::uint8_t {
  // These bind a name.
  variable,
  named,
  list,
  link,
  extent,
  number,
  attribute,
  op_variable,  // among the attributes of the op that it names
  // These say something about an op's attributes, as the last two do.
  attribute_test,
  attribute_term,  // its child is the term that gives the value
  attribute_copy,  // all those of the named part's node
  waiver,
  // The rest.
  any,
  op,
  either,
  maybe,
  chain,
  each,
  optional,
  output,
  test,
  guard,
  shape,
  size,
  scope,
  roots,
  // These read a name that a `let` or an attribute of the pattern has bound.
  computed,
  attribute_value,
  // A replacement that changes the root, and one of the operands that it sets.
  update,
  input,
};

/// `unknown` is for an operator whose operands the host's op has in other places.
enum class operand_order : std::uint8_t { fixed, commutative, associative, unknown };

/// What a part of the kind `test` asks of a value. `data` is no test, but a string or list in a term.
enum class test_kind : std::uint8_t { none, constant, scalar, literal, splat, typed, ranked, used, data };

/// The bits of an expression's `features`, which tell what is in it without a walk over its parts.
namespace feature {
inline constexpr unsigned state = 1;  // a part holds a number, attribute or predicate
inline constexpr unsigned guards = 2;
inline constexpr unsigned structure = 4;  // a part that can be out of place; all but ops, variables and tests can
inline constexpr unsigned roots = 8;      // `roots` or `output`, some of whose errors only the planner finds
inline constexpr unsigned reads_attributes = 16;
inline constexpr unsigned reads_constants = 32;
inline constexpr unsigned reads_types = 64;
inline constexpr unsigned reads_users = 128;
inline constexpr unsigned reads_numbers = 256;  // which a host can also give without constants
inline constexpr unsigned infix = 512;          // a piece of infix rules or of terms, which only the interpreter runs
inline constexpr unsigned operators = 1024;
inline constexpr unsigned calls = 2048;
inline constexpr unsigned own_sign = 4096;  // an operator that takes its type's sign
}  // namespace feature

struct operator_form;

/// The `number` of an `output` whose index counts the iterations of an `each`.
inline constexpr int iteration_index = -2;
/// That of an `output` that takes any result.
inline constexpr int any_index = -3;
/// In the list of an op variable.
inline constexpr std::string_view all_comparisons = "comparisons";
/// The `key` of a variable over operators. No attribute has this name.
inline constexpr fixed_string operator_key = " ";

/// One piece of a pattern, with its type erased. In an outline its children follow it.
struct part {
  part_kind kind = part_kind::any;
  test_kind test = test_kind::none;
  operation meaning = operation::none;  // of an op that is an operator or a function
  bool takes_poison = false;            // a literal or number also matches if some lanes are poison
  int most = 0;                         // of the repetitions; 0 for no limit
  std::string_view name{};              // the name that it binds, or else the function that it is written with
  std::string_view key{};               // an attribute's name in the host
  int number = 0;                       // a scope's level, an index, the fewest repetitions, or 1 for `ordered`
  operand_order order = operand_order::fixed;
  const std::string_view* ops = nullptr;
  int op_count = 0;          // 0 for any op
  bool holds_state = false;  // the head holds numbers or a predicate, so equal types need not be equal parts
  bool reads_users = false;  // it may look at users, so a distant rewrite can change its result
  const operator_form* forms = nullptr;  // once an operator is spelt for a host: one for each of `ops`
  // Set by the outline.
  int size = 1;    // of the subtree
  int slot = -1;   // the slot that it binds; for `maybe` and `chain`, that of their `link`
  int index = -1;  // its first entry in the outline's `op_uses`, or its attribute key

  constexpr bool binds() const { return kind <= part_kind::op_variable; }
  constexpr bool is_attribute() const { return kind >= part_kind::attribute && kind <= part_kind::waiver; }
  constexpr bool repeats() const { return kind == part_kind::each || kind == part_kind::chain; }
  /// Whether it is a test whose result depends on the operands beside it.
  constexpr bool may_broadcast() const { return test == test_kind::scalar || test == test_kind::literal; }

  constexpr unsigned features() const {
    using enum part_kind;
    using namespace feature;
    const unsigned own = holds_state ? state : 0;
    if (meaning == operation::call) return own | infix | calls;
    if (sign_of(meaning) == sign_use::of_type) return infix | operators | own_sign;
    if (meaning != operation::none) return is_term_only(meaning) ? infix : infix | operators;
    if (kind == op || kind == any || (kind == variable && this->number == 0)) return 0;
    if (kind == part_kind::number) return infix | reads_numbers | (this->number == 0 ? 0 : structure);
    if (kind == computed || kind == attribute_value || kind == attribute_term) return infix;
    if (kind == op_variable || kind == update || kind == input) return infix | structure;
    if (kind == part_kind::test) {
      if (this->test == test_kind::literal) return own | infix | reads_numbers;
      if (this->test == test_kind::data) return own | infix;
      if (this->test == test_kind::constant) return reads_constants;
      if (this->test == test_kind::used) return own | feature::reads_users;
      return own | (this->test == test_kind::typed || this->test == test_kind::ranked ? reads_types : reads_numbers);
    }
    if (kind == guard) return own | guards;
    if (kind == part_kind::roots) return structure | feature::roots | feature::reads_users;
    if (kind == output) return structure | feature::roots;
    if (kind == attribute || kind == attribute_test) return own | structure | reads_attributes;
    return own | structure | (kind == shape ? reads_types : 0);
  }
};

template <class T>
concept head = std::same_as<decltype(T::info), const part>;

// A tuple that costs the compiler less than the standard one.
template <std::size_t Index, std::copy_constructible T>
struct pack_item {
  T item;
};
// The items are constrained one by one, since clang takes a constraint on a pack of at most 256.
template <class Indices, class... Ts>
struct indexed_pack;
template <std::size_t... Indices, class... Ts>
struct indexed_pack<std::index_sequence<Indices...>, Ts...> : pack_item<Indices, Ts>... {
  template <class Visit>
  constexpr auto apply(Visit visit) const {
    return visit(static_cast<const pack_item<Indices, Ts>&>(*this).item...);
  }
};
template <class... Ts>
using pack = indexed_pack<std::make_index_sequence<sizeof...(Ts)>, Ts...>;

template <std::size_t Index, std::copy_constructible T>
constexpr const T& item_at(const pack_item<Index, T>& items) {
  return items.item;
}

/// False, but only once `T` is known, for a `static_assert` in a branch that must not be taken.
template <class... T>
inline constexpr bool never = false;

template <class T>
inline constexpr bool is_expression = false;

}  // namespace detail

/// Any pattern, for the parameters of helper functions: `constexpr auto square(nf::pattern auto x) { ... }`.
template <class T>
concept pattern = detail::is_expression<std::remove_cvref_t<T>>;

namespace detail {

template <head Head>
struct with_poison : Head {
  static constexpr part info = [] {
    part made = Head::info;
    made.takes_poison = true;
    return made;
  }();
};

template <head Head, pattern... Children>
struct expression {
  using head_type = Head;
  static constexpr int size = (1 + ... + Children::size);
  static constexpr int op_names = (Head::info.op_count + ... + Children::op_names);
  static constexpr unsigned features = (Head::info.features() | ... | Children::features);
  static constexpr int scope_level =
      std::max({Head::info.kind == part_kind::scope ? Head::info.number : 0, Children::scope_level...});

  Head head;
  pack<Children...> children;

  /// On an op: also requires these attribute tests, bindings and waivers.
  template <class... Attributes>
  constexpr auto with(Attributes... attributes) const {
    static_assert(Head::info.kind == part_kind::op, "npufuse: only an op has attributes; call with() on the op itself");
    static_assert((Attributes::head_type::info.is_attribute() && ...),
                  "npufuse: with() takes attr<\"name\">, attr<\"name\"> == value, waive<\"name\"> or waive_all");
    return children.apply([&](const Children&... operands) {
      return expression<Head, Children..., Attributes...>{head, {{operands}..., {attributes}...}};
    });
  }

  /// On an attribute, a flag or `input<n>`, in a replacement: sets it to a value or a term.
  template <class Value>
    requires requires(const Head& own, const Value& value) { own.assigned(value); }
  constexpr auto operator=(const Value& value) const {
    return head.assigned(value);
  }

  /// On a `num` or a `literal`: also matches a constant of which some lanes are poison.
  constexpr auto or_poison() const {
    static_assert(Head::info.kind == part_kind::number || Head::info.test == test_kind::literal,
                  "npufuse: or_poison() is for a num or a literal");
    return expression<with_poison<Head>>{{head}, {}};
  }

  /// Writes this subtree in preorder.
  static constexpr void write(part* out) {
    *out = Head::info;
    out->size = size;
    ++out;
    ((Children::write(out), out += Children::size), ...);
  }

  /// The head of part `Index` in that order.
  template <int Index>
  constexpr const auto& head_at() const {
    if constexpr (Index == 0) {
      return head;
    } else {
      constexpr auto place = locate(Index - 1);
      return item_at<place.first>(children).template head_at<place.second>();
    }
  }

 private:
  static constexpr std::pair<std::size_t, int> locate(int index) {
    constexpr int sizes[] = {Children::size..., 0};
    std::size_t child = 0;
    for (; index >= sizes[child]; ++child) index -= sizes[child];
    return {child, index};
  }
};

template <head Head, pattern... Children>
inline constexpr bool is_expression<expression<Head, Children...>> = true;

template <int Size>
struct part_array {
  part items[Size];

  constexpr explicit part_array(void (*write)(part*)) { write(items); }
};

/// An expression's parts in preorder.
template <pattern P>
inline constexpr part_array<P::size> parts_of(&P::write);

/// A head that is nothing but its kind, function name and number.
template <part_kind Kind, fixed_string Name, int Number = 0, int Most = 0>
struct plain {
  static constexpr part info = part{.kind = Kind, .most = Most, .name = Name.view(), .number = Number};
};

template <head Head, class... Children>
constexpr auto compose(Head head, Children... children) {
  if constexpr ((pattern<Children> && ...)) {
    return expression<Head, Children...>{head, {{children}...}};
  } else {
    static_assert(never<Head>,
                  "npufuse: an operand is not a pattern; write a number as scalar(0.5), and call an op as in Neg(x)");
    return expression<plain<part_kind::any, "any">>{};
  }
}

}  // namespace detail

}  // namespace npufuse
