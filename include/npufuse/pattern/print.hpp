// Prints a pattern in the form in which it is written.
//
//   nf::to_string(Mul(x, nf::named<"gate">(Sigmoid(x))))   // Mul(x, gate=Sigmoid(x))
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <npufuse/pattern/detail/operator_text.hpp>
#include <npufuse/pattern/detail/pattern_data.hpp>

namespace npufuse {

namespace detail {

/// As in `<1>` or `<1, 4>`, after the name of a function; empty if the part has its defaults.
inline std::string index_text(const part& here) {
  const bool is_output = here.kind == part_kind::output && here.number >= 0;
  const bool is_counted = here.repeats() || here.kind == part_kind::scope;
  if (!is_output && !(is_counted && (here.number != 1 || here.most != 0))) return {};
  std::string text = "<" + std::to_string(here.number);
  return text.append(here.most == 0 ? "" : ", " + std::to_string(here.most)).append(">");
}

class printer {
 public:
  explicit printer(const pattern_data& data) : data_(data), parts_(data.view()) {}

  std::string operator()(int at) {
    named_.clear();
    return print(at);
  }

  static std::string op_names(const part& op) {
    std::string names = op.op_count == 0 ? "any_op" : "";
    for (int i = 0; i < op.op_count; ++i) {
      if (std::find(op.ops, op.ops + i, op.ops[i]) == op.ops + i) names.append(i == 0 ? "" : "|").append(op.ops[i]);
    }
    return names;
  }

 private:
  std::string joined(int first, int end) {
    std::string text;
    for (int at = first; at < end; at = parts_.end(at)) {
      if (parts_[at].kind != part_kind::op_variable) text.append(text.empty() ? "" : ", ").append(print(at));
    }
    return text;
  }

  bool printed_before(int at) {
    for (const int other : named_) {
      if (parts_.alike(other, at)) return true;
    }
    named_.push_back(at);
    return false;
  }

  std::string print(int at) {
    const part& here = parts_[at];
    std::string text = value_text(data_, at);
    std::string name(here.name);
    switch (here.kind) {
      case part_kind::op: {
        const int attributes = parts_.child(at, parts_.operand_count(at));
        if (const int variable = parts_.op_variable(at); here.meaning != operation::none || variable >= 0) {
          return operator_text(
              parts_, at, [&](int child) { return print(child); }, joined(attributes, parts_.end(at)),
              std::string(variable < 0 ? "" : parts_[variable].name));
        }
        name = op_names(here) + "(" + joined(at + 1, attributes);
        return name + (attributes == parts_.end(at) ? "" : "; " + joined(attributes, parts_.end(at))) + ")";
      }
      case part_kind::named:
      case part_kind::list:
        return here.size == 1 || printed_before(at) ? name : name + "=" + print(at + 1);
      case part_kind::attribute:
        return here.key == here.name ? name : std::string(here.key) + " as " + name;
      case part_kind::attribute_test:
        return std::string(here.key) + " == " + text;
      case part_kind::waiver:
        return here.key.empty() ? "waive_all" : "waive " + std::string(here.key);
      case part_kind::size:
        return text;
      default:
        if (here.test == test_kind::literal || here.test == test_kind::data) name = text;
        if (here.takes_poison) return "or_poison(" + name + ")";
        if (here.test == test_kind::literal || here.test == test_kind::data) return name;
        break;
    }
    if (here.kind != part_kind::scope) name += index_text(here);
    if (here.size == 1 && !here.holds_state) return name;
    return name + "(" + joined(at + 1, parts_.end(at)) + (here.size > 1 && !text.empty() ? ", " : "") + text + ")";
  }

  const pattern_data& data_;
  outline_view parts_;
  std::vector<int> named_;
};

}  // namespace detail

/// A named part is spelled out where it first appears. Attributes follow the operands, after a semicolon.
template <pattern P>
std::string to_string(const P& expression) {
  return detail::printer(detail::data_of(expression))(0);
}

}  // namespace npufuse
