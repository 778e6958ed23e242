// Stands in for CANN's header of this name, which the public headers in torch-npu lack.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include <ge/ge_api_error_codes.h>
#include <graph/graph.h>

namespace ge {

class CustomPassContext {
 public:
  void SetErrorMessage(const AscendString& message) { message_ = message; }
  AscendString GetErrorMessage() const { return message_; }
  graphStatus GetOptionValue(const AscendString& key, AscendString& value) const;

 private:
  AscendString message_;
};

using CustomPassFunc = std::function<Status(GraphPtr&, CustomPassContext&)>;

enum class CustomPassStage : std::uint32_t {
  kBeforeInferShape,
  kAfterInferShape,
  kAfterAssignLogicStream,
  kAfterBuiltinFusionPass,
  kAfterOriginGraphOptimize,
  kCompatibleInherited,
  kInvalid
};

class PassRegistrationData {
 public:
  PassRegistrationData(std::string name) : name_(std::move(name)) {}

  PassRegistrationData& CustomPassFn(const CustomPassFunc& function) {
    function_ = function;
    return *this;
  }
  PassRegistrationData& Stage(CustomPassStage stage) {
    stage_ = stage;
    return *this;
  }
  std::string GetPassName() const { return name_; }
  CustomPassFunc GetCustomPassFn() const { return function_; }
  CustomPassStage GetStage() const { return stage_; }

 private:
  std::string name_;
  CustomPassFunc function_;
  CustomPassStage stage_ = CustomPassStage::kBeforeInferShape;
};

struct PassReceiver {
  PassReceiver(PassRegistrationData& pass);
};

}  // namespace ge

#define GE_DOUBLE_JOIN(a, b) a##b
#define GE_DOUBLE_RECEIVER(number) GE_DOUBLE_JOIN(pass_receiver_, number)
#define REGISTER_CUSTOM_PASS(name) \
  [[maybe_unused]] static ::ge::PassReceiver GE_DOUBLE_RECEIVER(__COUNTER__) = ::ge::PassRegistrationData(name)
