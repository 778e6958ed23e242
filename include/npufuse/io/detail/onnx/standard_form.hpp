// A node as a standard op of one opset: its attributes as that opset spells them, or why the opset cannot express it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <range/v3/view/enumerate.hpp>
#include <range/v3/view/zip.hpp>

#include <npufuse/io/detail/onnx/spelling.hpp>
#include <npufuse/ir/detail/notes.hpp>

namespace npufuse::detail::onnx_io {

class standard_form {
 public:
  standard_form(const ir::op_call& node, int opset)
      : node_(node), op_(node.definition.name), opset_(opset), signature_(signature_of(node.definition.name, opset)) {}

  /// Those that stand for operands are included.
  result<attribute_list> attributes() const {
    auto spelled = spell();
    if (spelled) return spelled;
    return error{"in opset " + std::to_string(opset_) + ", " + printable(op_) + ' ' + spelled.error().message};
  }

 private:
  result<attribute_list> spell() const {
    if (form_of(op_, &node_.definition, opset_) != op_form::standard) return error{"does not exist"};
    auto spelled = downgrade(node_.attributes);
    if (const auto rank = node_.type(0).rank(); !spelled && rank && node_["axis"] == std::int64_t(*rank) - 1) {
      // A definition cannot tell without the rank that this is the last axis, where Softmax has never changed.
      attribute_list from_end(node_.attributes.begin(), node_.attributes.end());
      std::erase_if(from_end, [](const named_attribute& entry) { return entry.name == "axis"; });
      from_end.push_back({"axis", -1});
      spelled = downgrade(from_end);
    }
    for (const auto step : {&standard_form::add_operands, &standard_form::count_axes_from_start,
                            &standard_form::fit_to_signature, &standard_form::check_values}) {
      if (!spelled) break;
      if (const auto done = (this->*step)(*spelled); !done) return done.error();
    }
    return spelled;
  }

  /// An op that a user defined as a standard one has no signature, and is taken at its word.
  bool has_attribute(std::string_view name) const {
    return signature_ == nullptr || signature_->find_attribute([&](const auto& slot) { return slot.name == name; });
  }

  /// The attributes that make the op mean in this opset what `today` means in the graph.
  result<attribute_list> downgrade(std::span<const named_attribute> today) const {
    const ir::op_definition& definition = node_.definition;
    attribute_list spelled;
    for (const auto& [name, given] : today) {
      const ir::attribute_definition* const declared = definition.find(name);
      const attribute& fallback = declared != nullptr ? declared->fallback : absent_attribute;
      const bool is_off = given.as_int() == 0 && fallback.as_int() == 0;
      if (is_note(name) || given.is_absent() || is_off || (declared != nullptr && declared->internal)) continue;
      if (!has_attribute(name) && declared == nullptr) return error{"has no attribute " + shown(name)};
      if (!has_attribute(name)) continue;
      spelled.push_back({name, fallback.as_float() ? as_kind(given, 'f') : given});
      if (op_ == "GridSample" && opset_ < 20 && name == "mode" && (given == "linear" || given == "cubic")) {
        spelled.back().value = "bi" + *given.as_string();
      }
    }
    // A default that was different then must be spelled out; the second round checks that this is enough.
    std::string_view differing;
    for (int round = 0; round < 2; ++round) {
      attribute_list meant = spelled;
      if (definition.upgrade && !definition.upgrade(opset_, meant)) return error{"has another meaning"};
      differing = {};
      for (const ir::attribute_definition& declared : definition.attributes) {
        const auto in = [&](std::span<const named_attribute> list) -> const attribute& {
          return ir::op_call{definition, {}, list}[declared.name];
        };
        if (is_unchanged(in(today), in(meant)) || in(today) == in(meant)) continue;
        differing = declared.internal ? "attributes" : std::string_view(declared.name);
        if (!in(today).is_absent() && !declared.internal && has_attribute(declared.name) &&
            find_attribute(spelled, declared.name).is_absent()) {
          spelled.push_back({declared.name, in(today)});
        }
      }
      if (differing.empty()) return spelled;
    }
    return error{"cannot express this node's " + printable(differing)};
  }

  result<> add_operands(attribute_list& spelled) const {
    for (const auto [i, input] : ranges::views::enumerate(node_.inputs)) {
      const ir::promoted_attribute* const operand = promoted_at(&node_.definition, i, opset_);
      if (operand == nullptr || input.type == nullptr) continue;
      const attribute value = input.constant != nullptr ? as_attribute(*input.constant, operand->name) : attribute{};
      if (value.is_absent()) return error{"needs a constant as its " + shown(operand->name)};
      if (const auto number = value.as_float();
          number && !std::isnan(*number) && static_cast<float>(*number) != *number) {
        return error{"needs a float32 as its " + shown(operand->name)};
      }
      spelled.push_back({operand->name, value});
    }
    return {};
  }

  /// Most ops have negative axes only from opset 11.
  result<> count_axes_from_start(attribute_list& spelled) const {
    for (auto& [name, value] : spelled) {
      if (opset_ >= 11 || signature_ == nullptr || (name != "axis" && name != "axes")) continue;
      std::vector axes = value.as_ints() != nullptr ? *value.as_ints() : std::vector{value.as_int().value_or(0)};
      if (std::ranges::none_of(axes, [](std::int64_t axis) { return axis < 0; })) continue;
      const auto& shape = node_.type(0).shape;
      if (!shape && is_one_of(op_, {"Gather", "LpNormalization", "OneHot", "Scatter"})) continue;
      if (!shape) return error{"has no negative axis, and the rank is unknown"};
      const std::int64_t rank = std::ssize(*shape) + (op_ == "Unsqueeze" || op_ == "OneHot" ? std::ssize(axes) : 0);
      for (std::int64_t& axis : axes) axis += axis < 0 ? rank : 0;
      value = value.as_int() ? attribute(axes[0]) : attribute(axes);
    }
    return {};
  }

  /// `given` as the kind that a signature names; absent if it is of another. Integers serve as floats.
  static attribute as_kind(const attribute& given, char kind) {
    if (kind == 'f' && given.as_int()) return static_cast<double>(*given.as_int());
    if (kind == 'F' && given.as_ints()) return std::vector<double>(given.as_ints()->begin(), given.as_ints()->end());
    const bool fits = (kind == 'i' && given.as_int()) || (kind == 'f' && given.as_float()) ||
                      (kind == 's' && given.as_string()) || (kind == 't' && given.as_tensor()) ||
                      (kind == 'I' && given.as_ints()) || (kind == 'F' && given.as_floats()) ||
                      (kind == 'S' && given.as_strings());
    return fits ? given : attribute{};
  }

  result<> fit_to_signature(attribute_list& spelled) const {
    if (signature_ == nullptr) return {};
    if (signature_->results.empty()) return error{"is withdrawn"};
    const auto unfit = signature_->find_attribute([&](const signature::attribute_slot& slot) {
      const auto given = std::ranges::find(spelled, slot.name, &named_attribute::name);
      return given == spelled.end() ? slot.is_required : (given->value = as_kind(given->value, slot.kind)).is_absent();
    });
    if (unfit) return error{"needs the attribute " + shown(unfit->name) + ", of the kind that ONNX defines"};
    std::vector<std::optional<element_type>> inputs;
    for (const auto [i, input] : ranges::views::enumerate(node_.inputs)) {
      const bool is_listed = input.type != nullptr && promoted_at(&node_.definition, i, opset_) == nullptr;
      inputs.push_back(is_listed ? std::optional(input.type->element) : std::nullopt);
    }
    std::vector<std::optional<element_type>> results(node_.results, element_type::unknown);
    for (auto&& [element, type] : ranges::views::zip(results, node_.result_types)) element = type.element;
    return signature_->check(inputs, results);
  }

  /// The limits that ONNX states in an op's description, and not in its schema.
  result<> check_values(attribute_list& spelled) const {
    static constexpr struct {
      std::string_view op, name, value;
      int first, last = newest_onnx_opset;
    } choices[] = {
        {"Pad", "mode", "wrap", 19},
        {"Resize", "coordinate_transformation_mode", "half_pixel_symmetric", 19},
        {"Resize", "coordinate_transformation_mode", "tf_half_pixel_for_nn", 11, 12},
        {"ScatterElements", "reduction", "max", 18},
        {"ScatterElements", "reduction", "min", 18},
        {"ScatterElements", "reduction", "mean", 29},
        {"ScatterND", "reduction", "max", 18},
        {"ScatterND", "reduction", "min", 18},
        {"ScatterND", "reduction", "mean", 29},
    };
    for (const auto& [op, name, value, first, last] : choices) {
      if (op == op_ && (opset_ < first || opset_ > last) && node_[name] == value) {
        return error{"has no " + std::string(name) + ' ' + shown(value)};
      }
    }
    const std::string_view cause = broken_limit(spelled);
    return cause.empty() ? result<>{} : error{std::string(cause)};
  }

  std::string_view broken_limit(const attribute_list& spelled) const {
    if (op_ == "Constant" && spelled.size() != 1) return "needs one value";
    if (const auto to = node_["to"].as_int(); op_ == "Cast" && (to < 1 || to > 255)) return "needs an element type";
    const tensor_type& data = node_.type(0);
    const attribute& stash = node_["stash_type"];
    if (op_ == "LayerNormalization" && !stash.is_absent() && stash != element_type::float32 &&
        stash != element_type::bfloat16) {
      return "has only float32 and bfloat16 as its stash_type";
    }
    if (op_ == "Gemm" && opset_ < 29 && data.rank().value_or(2) != 2) return "takes only matrices";
    if (op_ == "Gemm" && opset_ >= 29 && !data.shape && node_[opset_note].is_absent()) return "needs a known rank";
    if (op_ == "Mod" && opset_ < 28 && is_floating(data.element) && node_["fmod"] != 1) return "needs fmod for floats";
    if (op_ == "Split" && opset_ >= 18 && node_.has(1) != node_["num_outputs"].is_absent()) {
      return "needs either the lengths of its parts or num_outputs";
    }
    const std::size_t training_results = opset_ < 14 ? 5 : 3;
    const bool trains = opset_ < 14 ? node_.results > 1 : node_["training_mode"] == 1;
    if (op_ == "BatchNormalization" && node_.results != (trains ? training_results : 1)) {
      return "has one result, or all of them if it is training";
    }
    if (opset_ < 8 && is_one_of(op_, {"Max", "Mean", "Min", "Sum"})) {
      for (std::size_t i = 1; i < node_.inputs.size(); ++i) {
        if (contradict(data, node_.type(i))) return "does not broadcast";
      }
    }
    return op_ == "Attention" && attention_broadcasts() ? "does not broadcast these operands" : "";
  }

  /// In the graph it may, as its body does.
  bool attention_broadcasts() const {
    const dims q = node_.type(0).shape.value_or(dims{});
    const dims k = node_.type(1).shape.value_or(dims(4));
    const dims v = node_.type(2).shape.value_or(dims(4));
    const dims y = (node_.result_types.empty() ? unknown_type : node_.result_types[0]).shape.value_or(dims(4));
    if (!node_[opset_note].is_absent() || q.size() != 4 || k.size() != 4 || v.size() != 4 || y.size() != 4)
      return false;
    const dims mask = node_.type(3).shape.value_or(dims(1));
    const bool would_be_padded = opset_ >= 24 && (mask.empty() || mask.back() == 1) && (k[2] != 1 || node_.has(4));
    return would_be_padded ||
           contradict({{}, dims{q[0], q[1], q[2], k[0], v[0], k[1]}}, {{}, dims{y[0], y[1], y[2], y[0], y[0], v[1]}});
  }

  const ir::op_call& node_;
  std::string_view op_;
  int opset_;
  const signature* signature_;
};

}  // namespace npufuse::detail::onnx_io
