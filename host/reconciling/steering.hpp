// What an operator can tell the loop.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace trimtab::host {

enum class Mode : std::uint8_t {
    scaling,
    paused,       ///< nothing is launched, and no removal begins
    down,         ///< nothing is launched, and each worker leaves once its work has ended
    forced_down,  ///< nothing is launched, and each worker is terminated, whatever the cluster shows
};

/// These names are stored in journals.
inline constexpr std::array<std::string_view, 4> mode_names{"scaling", "paused", "down", "forced_down"};

constexpr bool is_down(Mode mode) {
    return mode == Mode::down || mode == Mode::forced_down;
}

/// Each goes for all the hosts of a slice.
enum class WorkerAction : std::uint8_t { drain, protect, unprotect };

}  // namespace trimtab::host
