// The rules of passes/conv3d.hpp, with all of `settings`.
#pragma once

#include <npufuse/ascend/passes/conv3d.hpp>
#include <npufuse/ascend/settings.hpp>
