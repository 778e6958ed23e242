// The rules of passes/add_norm.hpp, with all of `settings`.
#pragma once

#include <npufuse/ascend/passes/add_norm.hpp>
#include <npufuse/ascend/settings.hpp>
