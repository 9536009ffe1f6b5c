#include "plugins/ray/known_raylets.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

#include "plugins/ray/probe.hpp"

namespace trimtab::ray {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KnownRaylets::Raylet, cluster_id, machine_id, address, port, head, reached, gone)

namespace {

constexpr Seconds pause_while_running = 2;
/// Probing a machine that is silent holds up the tick.
constexpr Seconds pause_while_silent = 15;
constexpr Seconds earlier_cluster_retention = 1800;

}  // namespace

KnownRaylets::KnownRaylets(Host host, const std::string& state_dir) : host_(host) {
    if (!state_dir.empty()) file_ = std::filesystem::path(state_dir) / "raylets.json";
}

void KnownRaylets::load() {
    if (std::exchange(loaded_, true)) return;
    std::ifstream stream(file_);
    if (!stream) return;
    try {
        saved_ = raylets_ = nlohmann::json::parse(stream).get<decltype(raylets_)>();
    } catch (const std::exception& error) {
        host_.log(Level::warning, "ignoring " + file_.string() + ": " + error.what());
    }
}

void KnownRaylets::save() {
    if (file_.empty()) saved_ = raylets_;
    if (raylets_ == saved_) return;
    try {
        std::filesystem::create_directories(file_.parent_path());
        const std::string temporary = file_.string() + ".new";
        std::ofstream stream;
        stream.exceptions(std::ios::failbit | std::ios::badbit);
        stream.open(temporary);
        stream << nlohmann::json(raylets_).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
        stream.close();
        std::filesystem::rename(temporary, file_);
        saved_ = raylets_;
        save_failed_ = false;
    } catch (const std::exception& error) {
        if (!std::exchange(save_failed_, true)) {
            host_.log(Level::warning, "cannot write " + file_.string() + ": " + error.what());
        }
    }
}

std::int64_t KnownRaylets::probe_earlier(const Observation& observation, Gcs& gcs, Deadline deadline) {
    std::vector<Raylet*> earlier;
    for (auto& [id, raylet] : raylets_) {
        if (raylet.cluster_id != observation.cluster_id && !raylet.gone && !raylet.port.empty())
            earlier.push_back(&raylet);
    }
    if (std::ranges::all_of(earlier, &Raylet::head)) return 0;
    std::ranges::stable_partition(earlier, &Raylet::head);

    auto present = gcs.raylets(deadline).value_or(std::map<std::string, Endpoint>());
    std::set<std::string> taken_over;
    for (const auto& [id, endpoint] : present) taken_over.insert(endpoint.text());
    const auto head = std::ranges::find_if(observation.members, &Member::head);
    std::vector<Endpoint> endpoints{head == observation.members.end() ? Endpoint() : present[head->id]};
    for (const Raylet* raylet : earlier) endpoints.push_back({raylet->address, raylet->port});
    const std::vector<ProbeResult> results = probe(endpoints);

    // A firewall refuses too, and a worker of a cluster that lives may have come back on another port.
    std::set<std::string> ended_clusters;
    std::vector<Raylet*> refused;
    std::int64_t running = 0;
    for (std::size_t index = 0; index < earlier.size(); ++index) {
        Raylet& raylet = *earlier[index];
        const ProbeResult result =
            taken_over.contains(endpoints[index + 1].text()) ? ProbeResult::refused : results[index + 1];
        if (raylet.head && raylet.reached && result != ProbeResult::accepted) ended_clusters.insert(raylet.cluster_id);
        if (!raylet.head && result == ProbeResult::accepted) ++running;
        if (!raylet.head && result == ProbeResult::refused) refused.push_back(&raylet);
    }
    if (running > 0 || results[0] != ProbeResult::accepted) return running;
    for (Raylet* raylet : refused) {
        raylet->gone = ended_clusters.contains(raylet->cluster_id);
        if (raylet->gone) probes_.changed_at = host_.now();
    }
    return 0;
}

void KnownRaylets::check(Observation& observation, Gcs& gcs, Deadline deadline) {
    load();
    if (probes_.cluster_id != observation.cluster_id) probes_ = {observation.cluster_id, 0, 0, host_.now()};
    if (host_.now() >= probes_.next_probe) {
        probes_.running = probe_earlier(observation, gcs, deadline);
        probes_.next_probe = host_.now() + (probes_.running > 0 ? pause_while_running : pause_while_silent);
    }
    if (probes_.running > 0) {
        probes_.changed_at = host_.now();
        throw std::runtime_error(
            "`address` (" + gcs.access().endpoint().text() + ") now reaches another cluster, while " +
            std::to_string(probes_.running) +
            " worker(s) of the old one still run. Point it at the old head again, or stop Ray on those workers to give "
            "them up. If the head was replaced, they stop by themselves in about a minute");
    }

    const std::size_t shown = observation.members.size();
    for (const auto& [id, raylet] : raylets_) {
        if (!raylet.gone || raylet.cluster_id == observation.cluster_id) continue;
        observation.members.push_back(
            {.id = id, .machine_id = raylet.machine_id, .address = raylet.address, .state = Member::State::dead});
    }
    if (observation.members.size() > shown) std::ranges::sort(observation.members, {}, &Member::id);
}

void KnownRaylets::find_ports(const std::string& cluster_id, Gcs& gcs, Deadline deadline) {
    const auto lacks_port = [&](const auto& known) {
        return known.second.cluster_id == cluster_id && known.second.port.empty();
    };
    if (std::ranges::none_of(raylets_, lacks_port)) return;
    for (const auto& [id, endpoint] : gcs.raylets(deadline).value_or(std::map<std::string, Endpoint>())) {
        const auto known = raylets_.find(id);
        if (known == raylets_.end() || !lacks_port(*known)) continue;
        known->second.address = endpoint.host;
        known->second.port = endpoint.port;
        if (known->second.head) known->second.reached = probe({endpoint})[0] == ProbeResult::accepted;
    }
}

void KnownRaylets::record(const std::string& cluster_id, const std::vector<Member>& members, const Report& report,
                          Gcs& gcs, Deadline deadline) {
    // Other people's workers are left out: they must not keep us from going back from a cluster reached by mistake.
    const auto is_ours = [&](const Member& member) {
        if (member.machine_id.empty()) return starting_.contains(member.address);
        return starting_.contains(member.machine_id) ||
               std::ranges::count(report.node_types, member.node_type, &NodeType::name) > 0;
    };
    std::set<std::string_view> live_nodes;
    std::set<std::string_view> live_machines;
    for (const Member& member : members) {
        if (member.state == Member::State::dead) continue;
        live_nodes.insert(member.id);
        if (!member.head && !member.machine_id.empty()) live_machines.insert(member.machine_id);
        if (raylets_.contains(member.id) || !(member.head || is_ours(member))) continue;
        raylets_[member.id] = {.cluster_id = cluster_id, .machine_id = member.machine_id, .head = member.head};
    }
    starting_.clear();
    for (const PendingHost& host : report.pending) starting_.insert({host.machine_id, host.address});

    const bool forget_earlier = host_.now() > probes_.changed_at + earlier_cluster_retention;
    std::erase_if(raylets_, [&](const auto& known) {
        if (known.second.cluster_id == cluster_id) return !live_nodes.contains(known.first);
        return forget_earlier || live_machines.contains(known.second.machine_id);
    });
    const auto has_port = [](const auto& known) { return !known.second.port.empty(); };
    if (raylets_ == saved_ && std::ranges::all_of(raylets_, has_port)) return;
    throttle_.when_due(host_, [&] {
        find_ports(cluster_id, gcs, deadline);
        save();
    });
}

}  // namespace trimtab::ray
