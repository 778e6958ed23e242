// A match of a pattern that is only data, such as one from rule text. It reads like `match`, but looks names up at run
// time.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/match/detail/interpreter/bindings.hpp>
#include <npufuse/match/detail/number_queries.hpp>

namespace npufuse::detail {

/// A name as a pattern, or as the text of a variable or named part.
template <class T>
concept name_or_text = name<T> || std::convertible_to<const T&, std::string_view>;

/// As the search hands it out, it refers to the interpreter's registers. A copy has its own, and outlives the search.
template <host G>
class named_match {
 public:
  using graph_type = G;

  named_match(const G& graph, const std::shared_ptr<const G>& owner, const program& code, const bindings<G>& found)
      : graph_(&graph),
        owner_(&owner),
        parts_(code.parts.parts),
        slots_(code.slots),
        flagged_(code.flagged),
        slot_count_(code.slot_count),
        found_(&found) {}

  named_match(const named_match& other) { *this = other; }
  named_match& operator=(const named_match& other) {
    if (this == &other) return *this;
    copy_ = other.copy_ ? other.copy_ : other.snapshot();
    graph_ = other.graph_;
    owner_ = &copy_->owner;
    parts_ = copy_->parts.data();
    slots_ = copy_->slots.data();
    flagged_ = copy_->flagged.data();
    slot_count_ = other.slot_count_;
    found_ = &copy_->found;
    return *this;
  }

  const G& graph() const { return *graph_; }
  node_t<G> root() const { return *found_->nodes[static_cast<std::size_t>(slot_count_)]; }

  /// Whether the pattern has this name, and this match binds it.
  bool has(const name_or_text auto& name) const { return bound_slot(name) >= 0; }

  /// As for `match`. The name must be bound: if it is not, the program ends with a message.
  template <name_or_text Name>
  auto operator[](const Name& name) const {
    return read<kind_of<Name>()>(needed_slot(name));
  }
  template <name_or_text Name>
  auto get(const Name& name) const {
    return has(name) ? std::optional((*this)[name]) : std::nullopt;
  }

  /// The node that a named op matched.
  node_t<G> node(const name_or_text auto& name) const {
    const std::optional<node_t<G>> source = graph_traits<G>::producer(*graph_, (*this)[name]);
    if (!source) fail("is not the result of a node", part_of(name).name);
    return *source;
  }

  /// The number in the lanes of a constant.
  npufuse::number number(const name_or_text auto& name) const {
    const std::optional<npufuse::number> found = number_in(*graph_, (*this)[name], true);
    if (!found) fail("is no constant with one number", part_of(name).name);
    return *found;
  }

  template <class Name>
  decltype(auto) type(const Name& name) const {
    return detail::type_of(*graph_, value_of(name));
  }
  template <class Name>
  auto constant(const Name& name) const {
    return detail::constant_of(*graph_, value_of(name));
  }

 private:
  /// The pattern's names, one part for each slot, and their bindings.
  struct own_copy {
    std::shared_ptr<const G> owner;
    bindings<G> found;
    std::deque<std::string> texts{};
    std::vector<part> parts{};
    std::vector<slot> slots{};
    std::vector<std::uint8_t> flagged{};
  };

  std::shared_ptr<const own_copy> snapshot() const {
    const auto made = std::make_shared<own_copy>(own_copy{*owner_, *found_});
    for (int slot = 0; slot < slot_count_; ++slot) {
      const part& first = parts_[slots_[slot].part];
      made->parts.push_back({.kind = first.kind,
                             .name = made->texts.emplace_back(first.name),
                             .key = made->texts.emplace_back(first.key),
                             .number = first.number});
      made->slots.push_back({.part = slot});
      made->flagged.push_back(flagged_[slot]);
    }
    return made;
  }

  template <name_or_text Name>
  static constexpr part_kind kind_of() {
    if constexpr (name<Name>) return Name::head_type::info.kind;
    return part_kind::variable;
  }
  template <name_or_text Name>
  static part part_of([[maybe_unused]] const Name& text) {
    if constexpr (name<Name>) {
      return Name::head_type::info;
    } else {
      return {.kind = part_kind::variable, .name = text};
    }
  }

  int bound_slot(const name_or_text auto& name) const {
    const part wanted = part_of(name);
    const auto is_value = [](part_kind kind) { return kind <= part_kind::named || kind == part_kind::number; };
    for (int slot = 0; slot < slot_count_; ++slot) {
      const part& first = parts_[slots_[slot].part];
      if (first.number != 0 || wanted.number != 0 || first.name != wanted.name) continue;
      if (first.kind != wanted.kind && !(is_value(first.kind) && is_value(wanted.kind))) continue;
      const bool is_bound = flagged_[slot] == 0 || found_->flags[static_cast<std::size_t>(slot)] != 0;
      return is_bound || first.kind == part_kind::list ? slot : -1;
    }
    return -1;
  }

  std::size_t needed_slot(const name_or_text auto& name) const {
    const int slot = bound_slot(name);
    if (slot < 0)
      fail(
          "is not bound by this match, or is another kind of name; a list, attribute or dim is read with list, attr or "
          "extent",
          part_of(name).name);
    return static_cast<std::size_t>(slot);
  }

  [[noreturn, gnu::cold]] static void fail(const char* fault, std::string_view name) {
    std::fprintf(stderr, "npufuse: the name %s %s\n", detail::quoted(name).c_str(), fault);
    std::abort();
  }

  template <part_kind Kind>
  auto read(std::size_t slot) const {
    if constexpr (Kind == part_kind::list) {
      return std::span<const value_t<G>>(found_->lists[slot]);
    } else if constexpr (Kind == part_kind::attribute) {
      return attribute(detail::attribute_of(*graph_, *found_->nodes[slot], parts_[slots_[slot].part].key));
    } else if constexpr (Kind == part_kind::extent) {
      return found_->dims[slot];
    } else {
      return *found_->values[slot];
    }
  }

  template <class Name>
  value_t<G> value_of(const Name& name) const {
    if constexpr (name_or_text<Name> && !std::same_as<Name, value_t<G>>) {
      return (*this)[name];
    } else {
      return name;
    }
  }

  const G* graph_ = nullptr;
  const std::shared_ptr<const G>* owner_ = nullptr;  // of a temporary graph; only a copy takes a share in it
  const part* parts_ = nullptr;
  const slot* slots_ = nullptr;
  const std::uint8_t* flagged_ = nullptr;
  int slot_count_ = 0;
  const bindings<G>* found_ = nullptr;
  std::shared_ptr<const own_copy> copy_;
};

}  // namespace npufuse::detail
