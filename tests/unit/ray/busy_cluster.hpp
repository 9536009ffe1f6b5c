// A head and two busy workers, each with a raylet of its own.
#pragma once

#include <absl/strings/escaping.h>

#include "tests/unit/ray/fake_gcs.hpp"

namespace trimtab::ray {

class BusyCluster : public ConnectorTest {
protected:
    BusyCluster() {
        gcs.drain_reply.set_accepted(true);
        add_worker('1');
        add_worker('2');
    }
    /// The connector lifts its cordons as it goes, so the raylets have to outlast it.
    ~BusyCluster() override { made.reset(); }

    /// With one of its 4 CPUs in use.
    void add_worker(char digit) {
        wire::Node& added = add_node(digit, {{"CPU", 4}, {"memory", 1000}, {"object_store_memory", 100}});
        fill(*added.mutable_available(), {{"CPU", 3}, {"memory", 1000}, {"object_store_memory", 100}});
        added.set_node_type("box");
        raylets[digit].resized_node = &added;
        auto& listed = *gcs.raylets.add_raylets();
        listed.set_node_id(added.id());
        listed.set_address("127.0.0.1");
        listed.set_port(raylets[digit].port());
    }

    wire::Node& node(char digit) { return *gcs.state.mutable_nodes(digit - '0'); }

    /// Alive, with one CPU and restarts left, and owned by a driver on the head.
    wire::Actor& add_actor(char node_digit, const std::string& class_name) {
        wire::Actor& actor = *gcs.actors.add_actors();
        actor.set_id("actor " + std::to_string(gcs.actors.actors_size()));
        actor.set_class_name(class_name);
        actor.set_max_restarts(1);
        actor.mutable_owner()->set_node_id(node('0').id());
        actor.mutable_owner()->set_worker_id("driver");
        fill(*actor.mutable_resources(), {{"CPU", 1}});
        place(actor, node_digit);
        return actor;
    }

    wire::Actor& add_detached(char node_digit, const std::string& class_name, const Amounts& resources = {}) {
        wire::Actor& actor = add_actor(node_digit, class_name);
        actor.set_detached(true);
        actor.set_max_restarts(0);
        fill(*actor.mutable_resources(), resources);
        return actor;
    }

    void place(wire::Actor& actor, char node_digit) {
        actor.set_phase(wire::Actor::ALIVE);
        actor.mutable_place()->set_node_id(node(node_digit).id());
        actor.mutable_place()->set_worker_id(actor.id() + " on " + node_digit);
    }

    static wire::Actor& make_wait(wire::Actor& actor, wire::Actor::Phase phase = wire::Actor::CREATING) {
        actor.set_phase(phase);
        actor.mutable_place()->clear_worker_id();
        return actor;
    }

    wire::ProcessesReply::Process& add_process(char node_digit, const std::string& worker_id) {
        auto& process = *raylets[node_digit].processes.add_processes();
        process.set_worker_id(worker_id);
        return process;
    }

    /// A tick a second, each with time for the calls that it has started to end.
    void run(int seconds) {
        for (int second = 0; second < seconds; ++second) {
            now += 1;
            look();
            connector().report({.node_types = {box}}, timeout);
            look();
        }
    }

    void look() {
        observe_and_keep_replies();
        dynamic_cast<RayCluster&>(connector()).await_raylets(timeout);
        observe_and_keep_replies();
    }

    void observe_and_keep_replies() {
        seen = observe();
        std::ranges::copy(seen.drain_replies, std::back_inserter(replies));
    }

    const Member& member(char digit) const { return seen.members.at(static_cast<std::size_t>(digit - '0')); }

    std::map<char, FakeGcs> raylets;
    NodeType box{.name = "box"};
    Observation seen;
    std::vector<DrainReply> replies;
};

}  // namespace trimtab::ray
