// What a term's names stand for. The engine answers from a match, and the tester from the values that it draws.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include <npufuse/core/host_operators.hpp>
#include <npufuse/match/detail/terms/term_value.hpp>

namespace npufuse::detail {

/// Each `name` is a part of a term. An answer is empty, or false, if the name is unbound or the answer is not known.
class term_names {
 public:
  virtual ~term_names() = default;

  virtual bool is_bound(const part& name) const = 0;
  /// The number in all lanes of a constant.
  virtual std::optional<number> number_of(const part& name) const = 0;
  virtual std::optional<number_type> number_type_of(const part& name) const = 0;
  virtual std::optional<bool> have_same_type(const part& a, const part& b) const = 0;
  /// The operator that an op variable holds.
  virtual operation operator_of(const part& name) const = 0;

  virtual bool is_constant(const part& name) const { return number_of(name).has_value(); }
  /// `only_read_here`, `made_by` or `not_made_by`, with these names of ops.
  virtual std::optional<bool> test_neighbours(operation /*test*/, const part& /*name*/,
                                              std::span<const std::string_view> /*ops*/) const {
    return std::nullopt;
  }
  virtual std::optional<dims> shape_of(const part& /*name*/) const { return std::nullopt; }
  /// An attribute, the size of a dim, the length of a list, or the integers of a constant.
  virtual attribute data_of(const part& /*name*/) const { return attribute::unknown(); }

  virtual std::optional<known_bits> known_bits_of(const part& /*name*/) const { return std::nullopt; }
  virtual bool is_never_poison(const part& /*name*/) const { return false; }

  /// Runs a `call`. An argument that is a variable or named part has only its `name`.
  virtual term_value call(const part& /*function*/, std::span<const term_value> /*arguments*/) const { return {}; }
};

}  // namespace npufuse::detail
