// For tests that involve real threads or processes.
#pragma once

#include <chrono>
#include <thread>

namespace trimtab::test {

/// Whether `holds` comes true within a time that is generous even on a loaded machine.
template <class Condition>
bool eventually(Condition holds) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (!holds()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return true;
}

}  // namespace trimtab::test
