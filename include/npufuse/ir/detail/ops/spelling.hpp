// Writing an op's export body in ONNX's ops.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/op_builder.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail::op_defs {

using ir::value;
using spelled = result<std::vector<value>>;

/// Adds nodes that compute in one element type. If that is unknown, constants follow `like` through CastLike.
class spelling {
 public:
  spelling(ir::graph& into, element_type element, value like) : into_(into), element_(element), like_(like) {}
  /// In the type of the call's data.
  spelling(const op_call& call, ir::graph& into, std::span<const value> inputs)
      : spelling(into, first_known_element(call), inputs[0]) {}

  [[gnu::noinline]] value operator()(std::string_view op, std::initializer_list<value> inputs) const {
    return into_.add(op, inputs);
  }
  [[gnu::noinline]] value operator()(std::string_view op, std::initializer_list<value> inputs, const char* name,
                                     std::int64_t number) const {
    return set((*this)(op, inputs), name, number);
  }
  [[gnu::noinline]] value set(value made, const char* name, attribute given) const {
    into_.set_attribute({made.id}, name, std::move(given));
    return made;
  }

  [[gnu::noinline]] value constant(double number) const {
    if (element_ != element_type::unknown) return into_.add_constant(tensor::scalar(element_, number));
    return narrow(into_.add_constant(tensor::scalar(element_type::float32, number)));
  }
  /// For an operand that old opsets spell as an attribute, such as axes.
  [[gnu::noinline]] value list(const integers& items) const {
    return into_.add_constant(tensor::from_integers(element_type::int64, {to_signed(items.size())}, items));
  }
  /// For other integer operands. Before opset 9, a Constant holds only floating-point data.
  [[gnu::noinline]] value table(const op_call& call, integers shape, const integers& items) const {
    const element_type stored = call.opset > 0 && call.opset < 9 ? element_type::float64 : element_type::int64;
    const value made = into_.add_constant(tensor::from_integers(stored, std::move(shape), items));
    return spelling(into_, element_type::int64, made).from({into_, stored, made}, made);
  }

  /// `x` to a small whole power. Before opset 15, Pow takes no bfloat16 exponent.
  [[gnu::noinline]] value power(value x, int exponent) const {
    if (element_ != element_type::bfloat16) return (*this)("Pow", {x, constant(exponent)});
    return exponent == 1 ? x : (*this)("Mul", {power(x, exponent - 1), x});
  }

  /// `v` cast to this type.
  [[gnu::noinline]] value narrow(value v) const {
    if (element_ == element_type::unknown) return (*this)("CastLike", {v, like_});
    return (*this)("Cast", {v}, "to", static_cast<std::int64_t>(element_));
  }
  /// For computing in `wanted`. Float64 data is never made narrower.
  spelling in(element_type wanted) const {
    return {into_, element_ == element_type::float64 ? element_ : wanted, like_};
  }
  /// For computing in float32 what is stored in 16 bits.
  spelling widened() const { return byte_size(element_) == 2 ? in(element_type::float32) : *this; }
  /// `v`, which has the type of `other`, in this type.
  value from(const spelling& other, value v) const {
    return v.is_absent() || other.element_ == element_ ? v : narrow(v);
  }

  element_type element() const { return element_; }

 private:
  ir::graph& into_;
  element_type element_;
  value like_;
};

[[gnu::noinline]] inline spelled give(std::initializer_list<value> results) { return std::vector<value>(results); }

}  // namespace npufuse::detail::op_defs
