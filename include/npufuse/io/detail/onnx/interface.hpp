// Changes that a user asks for in a loaded model's inputs and outputs: fixed dims, and other outputs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <npufuse/core/detail/suggest.hpp>
#include <npufuse/io/detail/onnx/declared_shapes.hpp>
#include <npufuse/io/detail/onnx/source.hpp>
#include <npufuse/io/document.hpp>
#include <npufuse/ir/detail/fresh_shapes.hpp>

namespace npufuse::detail::onnx_io {

/// Checks the dims that a user gives for some inputs, and puts them into a graph.
class fixed_dims {
 public:
  explicit fixed_dims(const ir::graph& g) : g_(g) {}

  result<> add(const io::input_shape& given) {
    std::vector<std::string_view> names;
    for (const ir::value input : g_.inputs()) names.emplace_back(g_.name(input));
    const auto found = std::ranges::find(names, given.name);
    if (found == names.end()) {
      const std::string hint = did_you_mean(given.name, names);
      const bool is_short = !names.empty() && names.size() <= 10;
      return error{"there is no input " + shown(given.name) +
                   (hint.empty() && is_short ? "; the model has " + printable(comma_separated(names)) : hint)};
    }
    const ir::value input = g_.inputs()[static_cast<std::size_t>(found - names.begin())];
    const tensor_type& declared = g_.type_of(input);
    const dims wanted(given.dims.begin(), given.dims.end());
    const std::string subject = "the input " + shown(given.name);
    if (declared.element == element_type::unknown) return error{subject + " is not a tensor"};
    if (!std::ranges::all_of(wanted, &dim::is_static)) return error{subject + " cannot have a negative dim"};
    if (!shapes_.emplace(input, wanted).second) return error{subject + " is given twice"};
    if (contradict(declared, {{}, wanted})) {
      return error{subject + " has the shape " + shape_text(g_, declared) + ", which " + shape_text(g_, {{}, wanted}) +
                   " contradicts"};
    }
    for (std::size_t i = 0; i < declared.rank().value_or(0); ++i) {
      const dim named = (*declared.shape)[i];
      const dim size = named.is_symbol() ? sizes_.try_emplace(named.symbol_id(), wanted[i]).first->second : wanted[i];
      if (size != wanted[i]) {
        return error{"the dim " + shown(g_.dim_name(named)) + " cannot be both " + to_string(size) + " and " +
                     to_string(wanted[i])};
      }
    }
    return {};
  }

  /// Fails if the dims make a node invalid. Bodies do not count, since they may never run.
  result<> check() const {
    ir::graph before = without_shapes(g_);
    ir::graph after = before;
    apply(after);
    const auto known = invalid_nodes(before);
    for (const auto& [n, why] : invalid_nodes(after)) {
      if (known.contains(n)) continue;
      const std::string& name =
          g_.name(n).empty() && g_.outputs(n).size() != 0 ? g_.name(g_.outputs(n)[0]) : g_.name(n);
      return error{"the model cannot run with these dims: at " + shown(name) + ", " + printable(why)};
    }
    return {};
  }

  /// A dim's name stands for one number throughout the model, so it is replaced in the other inputs too.
  void apply(ir::graph& g) const {
    for (const auto& [input, shape] : shapes_) g.set_type(input, {g.type_of(input).element, shape});
    replace_names(g);
  }

 private:
  static std::map<ir::node, std::string> invalid_nodes(ir::graph& top) {
    std::map<ir::node, std::string> found;
    type_inference inference(top);
    inference.on_invalid = [&](const ir::graph& g, ir::node n, const error& why) {
      if (&g == &top) found.emplace(n, why.message);
    };
    inference.run(top);
    return found;
  }

  void replace_names(ir::graph& g) const {
    const auto replace = [&](ir::value v) {
      tensor_type type = g.type_of(v);
      for (dim& extent : type.shape ? *type.shape : std::span<dim>{}) {
        if (extent.is_symbol() && sizes_.contains(extent.symbol_id())) extent = sizes_.at(extent.symbol_id());
      }
      g.set_type(v, type);
    };
    for (const ir::value input : g.inputs()) replace(input);
    for (const ir::node n : g.nodes()) {
      for (const ir::value v : g.outputs(n)) replace(v);
      for (const auto& body : g.bodies(n)) replace_names(*body);
    }
  }

  const ir::graph& g_;
  std::map<ir::value, dims> shapes_;
  std::unordered_map<std::uint32_t, dim> sizes_;  // by symbol
};

/// ONNX has no op that matters but for its results, so this also erases random ops and those of other domains.
inline void erase_unread_nodes(ir::graph& g) {
  std::vector<ir::node> nodes;
  for (const ir::node n : g.nodes()) nodes.push_back(n);
  const auto is_read = [&](ir::value v) { return g.is_output(v) || !g.users(v).empty(); };
  for (auto n = nodes.rbegin(); n != nodes.rend(); ++n) {
    if (std::ranges::none_of(g.outputs(*n), is_read)) g.erase(*n);
  }
}

/// The values of the main graph with these names.
inline result<std::vector<ir::value>> find_outputs(const ir::graph& g, std::span<const std::string> names) {
  std::unordered_map<std::string_view, ir::value> values;
  std::vector<std::string_view> outputs;
  for (const ir::value input : g.inputs()) values.emplace(g.name(input), input);
  for (const ir::node n : g.nodes()) {
    for (const ir::value v : g.outputs(n)) values.emplace(g.name(v), v);
  }
  for (const ir::value output : g.outputs()) outputs.emplace_back(g.name(output));
  std::vector<ir::value> found;
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : names) {
    if (name.empty() || !values.contains(name))
      return error{"there is no value " + shown(name) + did_you_mean(name, outputs)};
    if (!seen.insert(name).second) return error{"the output " + shown(name) + " is given twice"};
    found.push_back(values.at(name));
  }
  return found.empty() ? result<std::vector<ir::value>>(error{"a model needs an output"}) : found;
}

/// `main` is the message of the main graph, whose declarations of outputs are replaced.
inline result<> choose_outputs(std::span<const std::string> names, model_source& source, GraphProto& main,
                               ir::graph& g) {
  auto chosen = find_outputs(g, names);
  if (!chosen) return chosen.error();
  ir::infer_types(g);
  scope_record& record = source.scopes.front();
  std::vector<ValueInfoProto> declarations;
  for (const ir::value v : *chosen) {
    const auto old = std::ranges::find(main.output(), g.name(v), &ValueInfoProto::name);
    if (old != main.output().end()) {
      declarations.push_back(*old);
    } else if (g.type_of(v).element != element_type::unknown) {
      declare(g.name(v), g.type_of(v), g, declarations.emplace_back());
    } else {
      return error{shown(g.name(v)) + " cannot be an output, since its type is not known"};
    }
  }
  // The values that other parts of the model refer to stay protected.
  std::vector<std::string_view> referred;
  for (auto i = static_cast<std::size_t>(main.output_size()); i < record.outputs.size(); ++i) {
    if (std::ranges::find(names, record.outputs[i]) != names.end()) continue;
    referred.push_back(record.outputs[i]);
    chosen->push_back(g.outputs()[i]);
  }
  main.clear_output();
  record.outputs.clear();
  for (const ValueInfoProto& info : declarations) record.outputs.emplace_back((*main.add_output() = info).name());
  record.outputs.insert(record.outputs.end(), referred.begin(), referred.end());
  g.clear_outputs();
  for (const ir::value v : *chosen) g.add_output(v);
  erase_unread_nodes(g);
  return {};
}

}  // namespace npufuse::detail::onnx_io
