// The rules of passes/resize_to_upsample.hpp and passes/upsample_grad.hpp, with all of `settings`.
#pragma once

#include <npufuse/ascend/passes/resize_to_upsample.hpp>
#include <npufuse/ascend/passes/upsample_grad.hpp>
#include <npufuse/ascend/settings.hpp>
