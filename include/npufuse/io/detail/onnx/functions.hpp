// Local functions for the ops that a model's opset lacks, so that any runtime can run the saved file.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <npufuse/io/detail/onnx/source.hpp>

namespace npufuse::detail::onnx_io {

/// The functions of a model that is being written. Calls with the same body share one; each further body of an op gets
/// the domain `npufuse.v2`, `npufuse.v3`, and so on.
class function_table {
 public:
  function_table(const model_source& source, ModelProto& out) : source_(source), out_(out) {
    for (const auto& imported : out.opset_import()) imported_.insert(imported.domain());
    for (const FunctionProto& function : out.functions()) {
      if (!is_own_domain(function.domain())) continue;
      FunctionProto bare = function;
      bare.clear_domain();
      domain_of_body_.emplace(bare.SerializeAsString(), function.domain());
      taken_.insert(qualified(function.domain(), function.name()));
    }
  }

  /// Makes `call`, which has its type and attributes, call `function`.
  void bind(FunctionProto function, const ir::op_definition& definition, NodeProto& call) {
    function.set_name(call.op_type());
    // The call keeps its attributes so that it can be read back, and the function must therefore declare them.
    std::set<std::string> attributes;
    for (const ir::attribute_definition& declared : definition.attributes) attributes.insert(declared.name);
    for (const AttributeProto& entry : call.attribute()) attributes.insert(entry.name());
    for (const std::string& name : attributes) function.add_attribute(name);
    add_import(*function.mutable_opset_import(), "", source_.opset);

    const auto [known, first] = domain_of_body_.try_emplace(function.SerializeAsString());
    if (first) {
      do {
        const int variant = ++variants_[call.op_type()];
        known->second = std::string(own_domain).append(variant == 1 ? "" : ".v" + std::to_string(variant));
      } while (!taken_.insert(qualified(known->second, call.op_type())).second);
      function.set_domain(known->second);
      out_.add_functions()->CopyFrom(function);
      import_domain(function.domain());
    }
    call.set_domain(known->second);
  }

  /// Makes the model import the domain, at version 1 unless it already does.
  void import_domain(const std::string& domain) {
    if (imported_.insert(domain).second) add_import(*out_.mutable_opset_import(), domain, 1);
  }

  /// Removes our own functions whose calls have all been rewritten, and the imports that only they needed.
  void drop_unused() {
    if (source_.called_functions.empty()) return;
    struct call_walk final : message_walk {
      std::unordered_set<std::string> called;
      std::unordered_set<std::string> domains;
      void on_node(const NodeProto& node) override {
        if (!is_own_domain(node.domain())) return;
        called.insert(qualified(node.domain(), node.op_type()));
        domains.insert(node.domain());
      }
    } calls;
    calls.walk(out_);
    std::unordered_set<std::string> emptied;
    erase_if(*out_.mutable_functions(), [&](const FunctionProto& function) {
      const std::string name = qualified(function.domain(), function.name());
      const bool unused = source_.called_functions.contains(name) && !calls.called.contains(name);
      (unused ? emptied : calls.domains).insert(function.domain());
      return unused;
    });
    erase_if(*out_.mutable_opset_import(), [&](const auto& imported) {
      return emptied.contains(imported.domain()) && !calls.domains.contains(imported.domain());
    });
  }

 private:
  template <std::default_initializable Message, std::predicate<const Message&> Unwanted>
  static void erase_if(RepeatedPtrField<Message>& field, Unwanted is_unwanted) {
    int kept = 0;
    for (int i = 0; i < field.size(); ++i) {
      if (!is_unwanted(field.Get(i))) field.SwapElements(i, kept++);
    }
    field.DeleteSubrange(kept, field.size() - kept);
  }

  static void add_import(RepeatedPtrField<::ONNX_NAMESPACE::OperatorSetIdProto>& imports, const std::string& domain,
                         int version) {
    auto& entry = *imports.Add();
    entry.set_domain(domain);
    entry.set_version(version);
  }

  const model_source& source_;
  ModelProto& out_;
  std::unordered_map<std::string, std::string> domain_of_body_;
  std::unordered_set<std::string> taken_;
  std::unordered_set<std::string> imported_;
  std::unordered_map<std::string, int> variants_;
};

}  // namespace npufuse::detail::onnx_io
