// The pass of passes/transfer.hpp, with all of `settings`.
#pragma once

#include <npufuse/ascend/passes/transfer.hpp>
#include <npufuse/ascend/settings.hpp>
