#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "tools/namespace.hpp"

namespace trimtab::tools {

/// How a plugin did on one rule of its kind.
struct Verdict {
    std::string rule;
    std::string fault;    ///< empty if it kept the rule
    std::string skipped;  ///< why it was not put to the test, if so
};

struct Rule {
    std::string name;
    std::function<void()> check;  ///< throws if the rule is broken
};

inline void require(bool holds, const std::string& fault) {
    if (!holds) throw std::runtime_error(fault);
}

inline Verdict judge(const Rule& rule) {
    try {
        rule.check();
        return {rule.name};
    } catch (const std::exception& error) {
        return {rule.name, error.what()};
    }
}

}  // namespace trimtab::tools
