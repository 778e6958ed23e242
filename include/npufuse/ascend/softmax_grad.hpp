// The patterns and rules of passes/softmax_grad.hpp, with all of `settings`.
#pragma once

#include <npufuse/ascend/passes/softmax_grad.hpp>
#include <npufuse/ascend/settings.hpp>
