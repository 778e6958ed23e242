// Reads the node of a matched value. These are compiled once for each host, where a lambda over a match is compiled for
// each rule.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/host_editing.hpp>
#include <npufuse/core/host_numbers.hpp>
#include <npufuse/core/host_storage.hpp>
#include <npufuse/rewrite/builder.hpp>

namespace npufuse::detail::cann {

using attribute_list = std::vector<named_attribute>;
using integers = std::vector<std::int64_t>;
using names = std::initializer_list<std::string_view>;

/// Whether one of these ops gives the value.
template <host G>
bool is_made_by(const G& graph, const value_t<G>& made, names ops) {
  using traits = graph_traits<G>;
  const std::optional<node_t<G>> source = traits::producer(graph, made);
  return source && std::ranges::any_of(ops, [&](std::string_view op) {
           return traits::op(graph, *source) == traits::find_op(graph, op);
         });
}

/// Whether the value is computed into memory of its own: it is no input, variable, constant, view or in-place result.
template <host G>
bool is_temporary(const G& graph, const value_t<G>& data) {
  const std::optional<node_t<G>> source = graph_traits<G>::producer(graph, data);
  return source && !is_writer(graph, *source) &&
         !is_made_by(graph, data,
                     {"Data", "RefData", "PlaceHolder", "Variable", "Const", "Constant", "ge::Reshape", "ge::Squeeze",
                      "ge::Unsqueeze", "Bitcast", "Identity", "npufuse::InputDescriptor"});
}

template <host_with_updates G>
class matched_op {
  using traits = graph_traits<G>;

 public:
  matched_op(const G& graph, const value_t<G>& result) : graph_(graph), node_(*traits::producer(graph, result)) {}

  std::string op() const { return std::string(traits::op_name(graph_, node_)); }
  /// Empty on a host whose nodes have none.
  std::string name() const {
    if constexpr (host_with_node_names<G>) return std::string(traits::node_name(graph_, node_));
    return {};
  }
  std::vector<value_t<G>> results() const {
    auto&& outputs = traits::outputs(graph_, node_);
    std::vector<value_t<G>> all;
    for (std::size_t i = 0; i < static_cast<std::size_t>(outputs.size()); ++i) all.push_back(outputs[i]);
    return all;
  }
  bool has(std::size_t index) const {
    return index < static_cast<std::size_t>(traits::inputs(graph_, node_).size()) && !is_absent(graph_, input(index));
  }
  /// The input must be there.
  value_t<G> input(std::size_t index) const { return traits::inputs(graph_, node_)[index]; }
  tensor_type type(std::size_t index) const { return traits::type_of(graph_, input(index)); }

  /// With the default applied.
  attribute operator[](std::string_view name) const { return traits::attribute_of(graph_, node_, name); }
  bool agrees_with(const matched_op& other, names keys) const {
    return std::ranges::all_of(keys, [&](std::string_view name) { return (*this)[name] == other[name]; });
  }

  /// For a new node: `own`, then the attributes in `copied` under the same names.
  attribute_list with(names copied, attribute_list own = {}) const {
    for (const std::string_view name : copied) {
      if (find_attribute(own, name).is_absent()) own.push_back({std::string(name), (*this)[name]});
    }
    return own;
  }
  /// The same for a new product or convolution, which also inherits the attributes that tune its kernel.
  attribute_list tuned(names copied, attribute_list own = {}) const {
    return with({"_op_impl_mode_enum", "fixed_shift_value", "enable_uncache", "_user_stream_priority"},
                with(copied, std::move(own)));
  }
  /// `own`, then all the other attributes that are set.
  attribute_list with_all(attribute_list own = {}) const {
    traits::for_each_attribute(graph_, node_, [&](std::string_view name) { own = with({name}, std::move(own)); });
    return own;
  }

 private:
  const G& graph_;
  node_t<G> node_;
};

/// The elements of an integer constant.
template <host_with_constants G>
std::optional<integers> integers_in(const G& graph, const value_t<G>& of) {
  const auto contents = graph_traits<G>::constant_of(graph, of);
  return contents ? contents->integers() : std::nullopt;
}

template <host_with_new_constants G>
operand<G> int64_list(builder<G>& b, const integers& items) {
  return b.constant(tensor::from_integers(element_type::int64, {std::ssize(items)}, items));
}

}  // namespace npufuse::detail::cann
