// The rig as a test fixture.
#pragma once

#include <gmock/gmock.h>

#include "tests/support/rig.hpp"

namespace trimtab::test {

using host::WorkerState;
using enum WorkerState;
using Kind = Operation::Kind;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

inline auto failure_of(FailureKind kind, std::int64_t count = 1) {
    return ElementsAre(testing::AllOf(Field(&Failure::kind, kind), Field(&Failure::count, count)));
}

class World : public Rig, public testing::Test {
public:
    /// Starts a new loop, with the journal as it is.
    void restart();
    /// As in the daemon, it is only a check unless that calls for more.
    void tick();
    void run(Seconds duration);
    /// Runs until the condition holds, and fails the test if that takes longer than `patience`.
    void run_until(const std::function<bool()>& condition, Seconds patience = 60);
    void run_until(WorkerState state, std::int64_t workers, Seconds patience = 60);
    /// Brings up this many workers of the first type, each busy with one task.
    void grow_to(std::int64_t workers);

    std::int64_t count(WorkerState state) const;
    std::int64_t workers() const;
    std::vector<Operation> launches() const { return cloud.calls(Operation::Kind::launch); }
    std::vector<Operation> terminations() const { return cloud.calls(Operation::Kind::terminate); }
    std::string alarm() const { return loop->status().alarm; }
    std::int64_t logged(std::string_view text) const;
    Member& first_node() { return *cluster.node_on(cloud.vms.begin()->first); }
};

}  // namespace trimtab::test
