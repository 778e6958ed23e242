// Registers with the double every GE op that npufuse defines. CANN's own registrations are in no public package.
#pragma once

#include <string>

#include <npufuse/adapters/detail/ge/attributes.hpp>
#include <npufuse/io/detail/ge/model.hpp>
#include <npufuse/io/detail/ge/signature.hpp>

#include "double/double.hpp"

namespace ge_double {

inline operator_type operator_type_of(const npufuse::ir::op_definition& definition) {
  namespace detail = npufuse::detail;
  const detail::ge_signature signature = detail::ge_signature_parser::parse(definition.ge_signature).value();
  operator_type made;
  for (const detail::ge_side side : {detail::ge_input, detail::ge_output}) {
    for (const auto& [name, kind] : signature.ports[side]) {
      const char* const marks[] = {"", "?", "*"};
      (side == detail::ge_input ? made.inputs : made.outputs).push_back(name + marks[kind]);
    }
  }
  made.set_defaults = [attributes = definition.attributes](const ge::GNode& node) {
    for (const npufuse::ir::attribute_definition& declared : attributes) {
      const npufuse::attribute& fallback = declared.ge_fallback.is_absent() ? declared.fallback : declared.ge_fallback;
      if (declared.internal || fallback.is_absent()) continue;
      detail::ge_live_value value = *detail::to_live(detail::ge_attribute{{}, fallback}, detail::ge_context());
      detail::set_live_attribute(node, detail::ge_attribute_name(declared), value);
    }
  };
  return made;
}

inline void define_operators(const npufuse::ir::op_set& ops) {
  for (const auto& [name, definition] : ops) {
    if (!definition.ge_signature.empty()) define_operator(definition.ge_name, operator_type_of(definition));
  }
  define_operator("Const", {{}, {"y"}, [](const ge::GNode& node) {
                              ge::Tensor empty;
                              node.SetAttr("value", empty);
                            }});
}

}  // namespace ge_double
