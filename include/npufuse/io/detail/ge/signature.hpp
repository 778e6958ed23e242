// The ports and attributes that GE declares for an op type, and the lists by which a saved node names them. GE finds
// ports by name, and a node that it loads has only the names that the file gives.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <range/v3/view/zip.hpp>

#include <npufuse/io/detail/ge/dialect.hpp>

namespace npufuse::detail {

struct ge_declared_port {
  /// The numbers are those of `_ir_inputs_value`.
  enum kind_type : std::uint8_t { required, optional, variadic };

  std::string name;
  kind_type kind = required;
};

struct ge_declared_attribute {
  std::string name;
  ge_value_kind kind = ge_value_kind::as_given;
};

/// All in GE's declared order.
struct ge_signature {
  std::array<std::vector<ge_declared_port>, 2> ports{};
  std::vector<ge_declared_attribute> attributes{};
};

inline constexpr std::string_view ge_constant_signature = "-> y {value}";

/// Reads the text of `op_definition::ge_signature`, such as `x, bias?, rest* -> y {axis, keep_dims: bool}`.
class ge_signature_parser {
 public:
  /// Empty if the text is malformed.
  static std::optional<ge_signature> parse(std::string_view text) {
    ge_signature_parser in(text);
    ge_signature made;
    in.list([&](std::string name) { made.ports[ge_input].push_back({std::move(name), in.port_kind(ge_input)}); });
    in.expect("->");
    in.list([&](std::string name) { made.ports[ge_output].push_back({std::move(name), in.port_kind(ge_output)}); });
    if (in.take("{")) {
      in.list([&](std::string name) { made.attributes.push_back({std::move(name), in.value_kind()}); });
      in.expect("}");
    }
    return in.valid_ && in.rest_.empty() ? std::optional(std::move(made)) : std::nullopt;
  }

 private:
  explicit ge_signature_parser(std::string_view text) : rest_(text) { skip(0); }

  void skip(std::size_t count) { rest_.remove_prefix(std::min(rest_.find_first_not_of(' ', count), rest_.size())); }
  bool take(std::string_view symbol) {
    if (!rest_.starts_with(symbol)) return false;
    skip(symbol.size());
    return true;
  }
  void expect(std::string_view symbol) { valid_ = take(symbol) && valid_; }
  std::string word() {
    std::string found(rest_.substr(0, rest_.find_first_of(" ,?*:{}->")));
    skip(found.size());
    return found;
  }

  /// Zero or more names between commas. `item` reads what follows each name.
  void list(std::invocable<std::string> auto item) {
    for (std::string name = word(); !name.empty();) {
      item(std::move(name));
      if (!take(",")) return;
      name = word();
      valid_ = valid_ && !name.empty();
    }
  }

  ge_declared_port::kind_type port_kind(ge_side side) {
    if (side == ge_input && take("?")) return ge_declared_port::optional;
    return take("*") ? ge_declared_port::variadic : ge_declared_port::required;
  }

  ge_value_kind value_kind() {
    if (!take(":")) return ge_value_kind::as_given;
    const std::string type = word();
    if (type == "bool") return ge_value_kind::flag;
    if (type == "bools") return ge_value_kind::flags;
    if (type == "float") return ge_value_kind::real;
    if (type == "floats") return ge_value_kind::reals;
    valid_ = valid_ && type == "dtype";
    return ge_value_kind::dtype;
  }

  std::string_view rest_;
  bool valid_ = true;
};

/// The names of the attributes that describe the ports of one side.
struct ge_port_attributes {
  std::string_view names;
  std::string_view indices;
  std::string_view declared_names;
  std::string_view declared_kinds;
  std::string_view count_prefix;
};
inline constexpr ge_port_attributes ge_port_lists[] = {
    {"_input_name_key", "_input_name_value", "_ir_inputs_key", "_ir_inputs_value", "__dynamic_input_"},
    {"_output_name_key", "_output_name_value", "_ir_outputs_key", "_ir_outputs_value", "__dynamic_output_"}};

/// The attribute that says how many ports a variadic one stands for.
inline std::string ge_count_attribute(ge_side side, const ge_declared_port& port) {
  return std::string(ge_port_lists[side].count_prefix) + port.name + "_cnt";
}

/// The signature that a node of the file shows, for a type that has no declared one. Without the `_ir_` lists, which
/// older and ONNX-style dumps lack, a variadic port reads as so many required ones.
inline ge_signature ge_signature_of(const ge_op& op) {
  const auto strings = [&](std::string_view name) {
    const auto* const list = op.value_of(name).as_strings();
    return list != nullptr ? std::span(*list) : std::span<const std::string>();
  };
  const auto integers = [&](std::string_view name) {
    const auto* const list = op.value_of(name).as_ints();
    return list != nullptr ? std::span(*list) : std::span<const std::int64_t>();
  };
  ge_signature found;
  for (const std::string& name : strings("_ir_attr_names")) found.attributes.push_back({name, op.kind_of(name)});
  for (const ge_side side : {ge_input, ge_output}) {
    const ge_port_attributes& lists = ge_port_lists[side];
    const auto declared = strings(lists.declared_names);
    const auto names = declared.empty() ? strings(lists.names) : declared;
    const auto numbers = integers(declared.empty() ? lists.indices : lists.declared_kinds);
    std::multimap<std::int64_t, ge_declared_port> ports;
    for (const auto& [name, number] : ranges::views::zip(names, numbers)) {
      const bool is_variadic = !declared.empty() && number == (side == ge_input ? 2 : 1);
      const bool is_optional =
          side == ge_input && (declared.empty() ? std::ranges::count(strings("_opt_input"), name) != 0 : number == 1);
      const auto kind = is_variadic   ? ge_declared_port::variadic
                        : is_optional ? ge_declared_port::optional
                                      : ge_declared_port::required;
      ports.emplace(declared.empty() ? number : 0, ge_declared_port{name, kind});
    }
    for (const auto& [index, port] : ports) found.ports[side].push_back(port);
  }
  return found;
}

/// The ports of one node: a signature, with each variadic port `x` expanded into `x0`, `x1`, ...
class ge_named_ports {
 public:
  /// `used` is the node's number of operands and of results. A variadic port stands for as many ports as the node's
  /// `attributes` say, or else for those that the other declared ports leave over.
  ge_named_ports(const ge_signature& signature, std::array<std::size_t, 2> used,
                 std::span<const named_attribute> attributes) {
    std::vector<std::string> attribute_names;
    for (const auto& [name, kind] : signature.attributes) attribute_names.push_back(name);
    add_list("_ir_attr_names", attribute_names);
    for (const ge_side side : {ge_input, ge_output}) expand(side, signature.ports[side], used[side], attributes);
  }

  /// A variadic port: where its ports start, and how many it stands for.
  struct variadic_port {
    std::string name;
    std::size_t first = 0;
    std::size_t count = 0;
  };

  std::size_t size(ge_side side) const { return names_[side].size(); }
  std::span<const std::string> names(ge_side side) const { return names_[side]; }
  std::span<const variadic_port> variadic_ports(ge_side side) const { return variadic_ports_[side]; }
  /// The number of inputs up to the last one that is not optional.
  std::size_t required_inputs() const { return required_inputs_; }
  /// What the node is saved with. An absent value stands for a list that it must not have.
  std::span<const ge_attribute> attributes() const { return attributes_; }

 private:
  void expand(ge_side side, std::span<const ge_declared_port> declared, std::size_t used,
              std::span<const named_attribute> given) {
    const ge_port_attributes& lists = ge_port_lists[side];
    const auto stated = [&](const ge_declared_port& port) -> std::optional<std::size_t> {
      if (port.kind != ge_declared_port::variadic) return 1;
      const auto count = find_attribute(given, ge_count_attribute(side, port)).as_int();
      if (!count || *count < 0 || std::cmp_greater(*count, used)) return std::nullopt;
      return static_cast<std::size_t>(*count);
    };
    std::size_t left_over = used;
    for (const ge_declared_port& port : declared) left_over -= std::min(left_over, stated(port).value_or(0));

    std::map<std::string, std::int64_t> index_by_name;
    std::vector<std::string> declared_names;
    std::vector<std::int64_t> declared_kinds;
    std::vector<std::string> optional_names;
    for (const ge_declared_port& port : declared) {
      const bool is_variadic = port.kind == ge_declared_port::variadic;
      const auto known = stated(port);
      const std::size_t count = known ? *known : std::exchange(left_over, 0);
      if (is_variadic) variadic_ports_[side].push_back({port.name, size(side), count});
      for (std::size_t i = 0; i < count; ++i) {
        names_[side].push_back(is_variadic ? port.name + std::to_string(i) : port.name);
        index_by_name.emplace(names_[side].back(), size(side) - 1);
      }
      if (is_variadic) attributes_.push_back({ge_count_attribute(side, port), count});
      if (port.kind == ge_declared_port::optional) optional_names.push_back(port.name);
      if (side == ge_input && port.kind != ge_declared_port::optional) required_inputs_ = size(side);
      declared_names.push_back(port.name);
      declared_kinds.push_back(side == ge_input ? std::int64_t{port.kind} : std::int64_t{is_variadic});
    }

    std::vector<std::string> names;
    std::vector<std::int64_t> indices;
    for (const auto& [name, index] : index_by_name) {
      names.push_back(name);
      indices.push_back(index);
    }
    std::ranges::sort(optional_names);
    add_list(lists.names, names);
    add_list(lists.indices, indices);
    add_list(lists.declared_names, declared_names);
    add_list(lists.declared_kinds, declared_kinds);
    if (side == ge_input) add_list("_opt_input", optional_names);
  }

  template <class Item>
    requires std::constructible_from<attribute, std::vector<Item>>
  void add_list(std::string_view name, const std::vector<Item>& items) {
    attributes_.push_back({std::string(name), items.empty() ? attribute() : items, nullptr, ge_value_kind::structure});
  }

  std::array<std::vector<std::string>, 2> names_{};
  std::array<std::vector<variadic_port>, 2> variadic_ports_{};
  std::size_t required_inputs_ = 0;
  std::vector<ge_attribute> attributes_;
};

}  // namespace npufuse::detail
