// The fault campaign. See docs/testing.md.
#include <fmt/core.h>

#include <atomic>
#include <charconv>
#include <mutex>
#include <thread>

#include "tests/faults/seed_run.hpp"

namespace trimtab::test {
namespace {

/// Fewer seeds may well miss a rare state.
constexpr std::uint64_t seeds_to_reach_everything = 500;
constexpr std::uint64_t seeds_to_catch_a_flaw = 5000;
constexpr std::uint64_t seeds_between_progress = 10'000;

void print_failure(std::uint64_t seed, const Violation& violation) {
    fmt::print("FAILED seed {0}: {1}: {2}. Replay it with: ./dev faults replay {0}\n", seed, violation.invariant,
               violation.details);
    std::fflush(stdout);
}

bool run_campaign(std::uint64_t seeds, std::uint64_t first) {
    Tally total = nothing_reached();
    std::atomic<std::uint64_t> next = 0;
    std::atomic<std::uint64_t> failures = 0;
    std::mutex mutex;
    const auto work = [&] {
        Tally tally;
        for (std::uint64_t index = next++; index < seeds; index = next++) {
            if (index > 0 && index % seeds_between_progress == 0) fmt::print(stderr, "{} of {} seeds\n", index, seeds);
            if (const std::optional<Violation> violation = run_seed(first + index, tally)) {
                print_failure(first + index, *violation);
                ++failures;
            }
        }
        const std::scoped_lock lock(mutex);
        for (const auto& [name, count] : tally) total[name] += count;
    };
    std::vector<std::jthread> threads(std::max(1U, std::thread::hardware_concurrency()));
    for (std::jthread& thread : threads) thread = std::jthread(work);
    threads.clear();

    bool thorough = true;
    for (const auto& [name, count] : total) {
        const bool missed = count == 0 && seeds >= seeds_to_reach_everything;
        fmt::print("{:>10}  {}{}\n", count, name, missed ? "  NEVER REACHED" : "");
        thorough &= !missed;
    }
    fmt::print("{} of {} seeds failed\n", failures.load(), seeds);
    return failures == 0 && thorough;
}

bool replay(std::uint64_t seed) {
    Tally tally;
    const std::optional<Violation> violation = run_seed(seed, tally, {.traced = true});
    if (violation) print_failure(seed, *violation);
    return !violation;
}

bool is_caught(const Flaw& flaw) {
    Tally tally;
    for (std::uint64_t seed = 0; seed < seeds_to_catch_a_flaw; ++seed) {
        const std::optional<Violation> violation =
            run_seed(seed, tally, {.flaw = &flaw, .strategies = flaw.needs_strategies});
        if (!violation || violation->invariant != flaw.caught_by) continue;
        if (run_seed(seed, tally, {.strategies = flaw.needs_strategies})) continue;
        fmt::print("{:<34} caught at seed {:<4} by: {}\n", flaw.name, seed, violation->invariant);
        return true;
    }
    fmt::print("{:<34} NOT CAUGHT by: {}\n", flaw.name, flaw.caught_by);
    return false;
}

std::optional<std::uint64_t> number(std::string_view text) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

int run(const std::vector<std::string_view>& words) {
    if (words.size() == 1 && words[0] == "broken") {
        return std::ranges::count_if(flaws(), is_caught) == std::ssize(flaws()) ? 0 : 1;
    }
    const std::optional<std::uint64_t> seed = words.size() == 2 ? number(words[1]) : 0;
    if (seed && words.size() == 2 && words[0] == "replay") return replay(*seed) ? 0 : 1;
    const std::optional<std::uint64_t> seeds = words.empty() ? std::nullopt : number(words[0]);
    if (seed && seeds && words.size() <= 2) return run_campaign(*seeds, *seed) ? 0 : 1;
    fmt::print(stderr, "Usage: ./dev faults SEEDS [FIRST_SEED] | replay SEED | broken\n");
    return 2;
}

}  // namespace
}  // namespace trimtab::test

int main(int argc, char** argv) {
    return trimtab::test::run({argv + 1, argv + argc});
}
