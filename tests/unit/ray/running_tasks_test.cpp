// The tasks that the connector lists from a raylet's answer.
#include "tests/unit/ray/busy_cluster.hpp"

namespace trimtab::ray {
namespace {

class RunningTasks : public BusyCluster {
protected:
    wire::ProcessesReply::Process& add_task(const std::string& job, const std::string& resource = "CPU") {
        auto& process = add_process('1', "worker " + std::to_string(raylets['1'].processes.processes_size()));
        process.set_job_id(job);
        process.set_calls_running(1);
        auto& holding = *process.add_holdings();
        holding.set_resource(resource);
        holding.mutable_of()->add_devices()->set_amount(1);
        return process;
    }

    void use_cpus(double count) {
        fill(*node('1').mutable_available(), {{"CPU", 4 - count}, {"memory", 1000}, {"object_store_memory", 100}});
    }

    static RunningWork tasks(const std::string& job, std::int64_t count, Resources each = {{"CPU", one}}) {
        return {.kind = RunningWork::Kind::task, .name = "task", .job = job, .demand = {{std::move(each)}, count}};
    }
};

TEST_F(RunningTasks, AreCountedByJobWithoutAScanOfTheGcs) {
    for (const char* job : {"\x01", "\x02", "\x01"}) add_task(job);
    add_task("\x03", "CPU_group_" + std::string(36, 'a'));
    add_task("\x04").set_calls_running(0);
    add_task("\x05").set_actor_id("actor");
    use_cpus(4);
    run(1);
    EXPECT_THAT(member('1').work, testing::ElementsAre(tasks("01", 2), tasks("02", 1), tasks("03", 1, {})));
    EXPECT_THAT(gcs.calls, testing::Not(testing::Contains("GetTaskEvents")));
}

TEST_F(RunningTasks, AreNeverMoreThanTheNodeNowUses) {
    for (int task = 0; task < 3; ++task) add_task("\x01");
    add_actor('1', "Cache");
    use_cpus(4);
    run(1);
    use_cpus(2);
    run(1);
    EXPECT_THAT(member('1').work, testing::ElementsAre(testing::_, tasks("01", 1)));
}

TEST_F(RunningTasks, AreRestartableOnlyIfTheirNodeTypeIs) {
    settings.set("restartable_classes", Value::list({"*"}));
    add_task("\x01");
    run(1);
    EXPECT_FALSE(member('1').work.at(0).restartable);
    box.restartable = true;
    run(1);
    EXPECT_TRUE(member('1').work.at(0).restartable);
}

}  // namespace
}  // namespace trimtab::ray
