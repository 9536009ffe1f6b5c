#include "tests/unit/loop/world.hpp"

namespace trimtab::test {

void World::restart() {
    loop.emplace(parts());
}

void World::tick() {
    if (!loop) restart();
    advance();
    if (loop->check(now)) loop->tick(now);
}

void World::run(Seconds duration) {
    for (const Seconds end = now + duration; now < end;) tick();
}

void World::run_until(const std::function<bool()>& condition, Seconds patience) {
    const Seconds end = now + patience;
    do {
        tick();
    } while (!condition() && now < end);
    ASSERT_TRUE(condition()) << "after " << patience << " s; the log: " << testing::PrintToString(log);
}

void World::run_until(WorkerState state, std::int64_t workers, Seconds patience) {
    SCOPED_TRACE(testing::Message() << "waiting for " << workers << " " << name_of(state));
    run_until([&] { return count(state) == workers; }, patience);
}

void World::grow_to(std::int64_t workers) {
    want(rules.node_types.front().resources, workers);
    run_until(WorkerState::running, workers);
}

std::int64_t World::count(WorkerState state) const {
    std::int64_t found = 0;
    for (auto [type, by_state] : loop->status().workers) found += by_state[state];
    return found;
}

std::int64_t World::workers() const {
    std::int64_t found = 0;
    for (const auto& [type, by_state] : loop->status().workers) {
        for (const auto& [state, hosts] : by_state) found += hosts;
    }
    return found;
}

std::int64_t World::logged(std::string_view text) const {
    return std::ranges::count_if(log, [&](const std::string& line) { return line.find(text) != std::string::npos; });
}

}  // namespace trimtab::test
