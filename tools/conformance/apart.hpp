#pragma once

#include "tools/conformance/verdict.hpp"

namespace trimtab::tools {

/// Like `judge`, in a child process, so that a crash or a hang is one more fault. An InputError is thrown again here.
/// The caller must have no other thread.
Verdict judge_apart(const Rule& rule, double timeout);

}  // namespace trimtab::tools
