// The provider `tpu`: Cloud TPU slices in one zone, as nodes or as queued resources.
#include <fmt/format.h>

#include "providers/common/background.hpp"
#include "providers/google/alarms.hpp"
#include "providers/google/head.hpp"
#include "providers/google/operations.hpp"
#include "providers/setup/worker_setup.hpp"
#include "providers/tpu/ended_hosts.hpp"
#include "providers/tpu/node_request.hpp"
#include "providers/tpu/offerings.hpp"
#include "providers/tpu/orphaned_requests.hpp"
#include "providers/tpu/scripts.hpp"

namespace trimtab::tpu {
namespace {

using namespace google;
using State = Machine::State;

constexpr const char* worker_id_label = "ray.io/tpu-worker-id";

/// Such a node can come back with its disk, and neither Trimtab nor a preemption leaves one so.
bool is_kept(std::string_view state) {
    return state == "STOPPING" || state == "STOPPED" || state == "HIDING" || state == "HIDDEN";
}

State state_of_node(std::string_view state) {
    if (state == "PREEMPTED" || state == "TERMINATED") return State::stopped;
    if (state == "DELETING") return State::terminating;
    return state == "READY" ? State::running : State::pending;
}

void apply_queue_state(const Json& status, Machine& slice) {
    const std::string state = text_at(status, "state");
    if (state == "ACTIVE") return;
    // A request that has failed or lost its node stays in the queue until it is deleted.
    const bool over = state == "FAILED" || state == "SUSPENDING" || state == "SUSPENDED";
    slice.state = over ? State::stopped : state == "DELETING" ? State::terminating : State::pending;
    if (state != "FAILED") return;
    const ErrorDetails details = error_details_of(field(status, "failedData", "error"));
    // With no better reason, its time in the queue ran out.
    slice.failure = Failure{details.kind() == FailureKind::other ? FailureKind::capacity : details.kind(),
                            "the queued resource failed: " + details.text(), slice.zone};
}

/// The node that a queued resource asks for, if the request is as we make them: for one node, with its own name.
const Json& node_in(const Json& queued) {
    static const Json nothing;
    const Json& specs = field(queued, "tpu", "nodeSpec");
    const bool ours = specs.size() == 1 && text_at(first_of(specs), "nodeId") == last_segment(text_at(queued, "name"));
    return ours ? field(first_of(specs), "node") : nothing;
}

bool is_for_one_node(const Json& queued) {
    const Json& specs = field(queued, "tpu", "nodeSpec");
    return specs.size() == 1 && !first_of(specs).contains("multisliceParams");
}

std::optional<Shape> shape_of(const Json& node) {
    if (auto shape = Shape::of_type(text_at(node, "acceleratorType"))) return shape;
    return Shape::of_config(text_at(node, "acceleratorConfig", "type"), text_at(node, "acceleratorConfig", "topology"));
}

Progress progress_of(const Json& operation) {
    Progress progress{.operation = last_segment(text_at(operation, "name")), .done = field(operation, "done") == true};
    if (operation.contains("error"))
        progress.error = ApiError(error_details_of(field(operation, "error")), Outcome::failed);
    return progress;
}

struct Slice {
    Machine each;  ///< what its hosts have in common
    std::int64_t hosts = 1;
    std::vector<std::string> addresses;
    Network network;
    bool kept = false;
    EndedHosts::Ranks ended;
};

/// A lone host has its node's full name as its id, as under Ray. The hosts of a larger slice add their numbers.
void add_hosts(const std::string& node, const Slice& slice, std::vector<Machine>& machines) {
    for (std::int64_t rank = 0; rank < slice.hosts; ++rank) {
        Machine& host = machines.emplace_back(slice.each);
        host.id = slice.hosts > 1 ? fmt::format("{}/{}", node, rank) : node;
        host.group = slice.hosts > 1 ? last_segment(node) : "";
        host.leader = slice.hosts > 1 && rank == 0;
        if (rank < std::ssize(slice.addresses)) host.address = slice.addresses[rank];
        if (slice.ended.contains(rank)) host.state = State::stopped;
    }
}

class Tpu : public cloud::Cloud {
public:
    static std::vector<Setting> settings() {
        std::vector<Setting> all = Api::settings("https://tpu.googleapis.com", 600);
        all.push_back({"creates_per_minute", Setting::Type::integer, 90, "The most slices to ask for.", 2, 1e6});
        return all;
    }

    explicit Tpu(const Context& context)
        : api_(context.settings, "v2/"),
          creates_(per_minute(context.settings["creates_per_minute"])),
          ownership_(context.cluster_name, api_.zone()),
          head_(context.host, api_, ownership_),
          ended_hosts_(context.host, api_),
          offerings_(api_),
          orphaned_requests_(ownership_),
          operations_(context.host, api_.zone(), std::bind_front(&Tpu::check, this)),
          setup_(context, platform(api_.root())) {}

    ProviderTraits configure(const std::vector<NodeType>& node_types) override {
        for (const NodeType& type : node_types) {
            const NodeRequest request(type);
            // 1 is also what the host gives for a type that does not say.
            if (type.hosts != 1) check_hosts(type, request.shape());
        }
        setup_.configure(node_types);
        ownership_.remember(node_types);
        const std::scoped_lock lock(mutex_);
        configured_ = node_types;
        return {.supplies_types = true};
    }

    Result list(const Operation& operation, const Stop& stop) override {
        const double asked_at = cloud::steady_now();
        Result result;
        std::vector<std::string> orphaned;
        std::map<std::string, Slice> found = slices(stop, &orphaned);
        note_ended_hosts(found, stop);
        std::vector<std::string> kept;
        for (const auto& [name, slice] : found) {
            if (!slice.kept) add_hosts(path_of("nodes/" + name, stop), slice, result.machines);
            if (slice.kept && !slice.each.head) kept.push_back(name);
        }
        result.alarm = kept_alarm(kept, "tpus tpu-vm", api_.zone());
        add_alarm(result.alarm, OrphanedRequests::alarm(orphaned, api_.zone()));
        operations_.complete(result.machines, asked_at, stop);
        setup_.update(operation, result.machines);
        std::ranges::move(head_.machines(operation.join, stop), std::back_inserter(result.machines));

        std::unique_lock lock(mutex_);
        result.node_types = configured_;
        lock.unlock();
        for (NodeType& type : *result.node_types) {
            type = describe(type, stop);
            add_alarm(result.alarm, alarm_if_lacking(type, stop));
        }
        return result;
    }

    Result launch(const Operation& operation, const Stop& stop) override {
        NodeRequest request(operation.node_type);
        check_hosts(operation.node_type, request.shape());
        request.add(ownership_.labels_for(operation), prepare(operation, request.shape()));

        // A node's name is all that makes its creation safe to repeat, and a full quota could hide that it is taken.
        const std::map<std::string, Slice> existing = slices(stop);
        if (request.lacks_network()) request.use(head_network(existing, operation.join, stop));
        const Slice slice{
            {.node_type = operation.node_type.name, .launch_key = operation.launch_key, .zone = api_.zone()},
            operation.node_type.hosts};
        const auto submit = [&](std::int64_t index) {
            const std::string name = ownership_.name_for(operation, index, "tpu");
            Creation creation{existing.contains(name) ? Progress::finished()
                                                      : create(request, name, slice.hosts, stop)};
            add_hosts(path_of("nodes/" + name, stop), slice, creation.machines);
            return creation;
        };
        return operations_.launch(operation, {operation.count / slice.hosts, submit}, stop);
    }

    Result terminate(const Operation& operation, const Stop& stop) override {
        const std::string nodes = path_of("nodes/", stop);
        std::map<std::string, std::vector<std::string>> hosts;
        for (const std::string& id : operation.machine_ids) {
            if (!id.starts_with(nodes)) continue;
            const std::string name = id.substr(nodes.size(), id.find('/', nodes.size()) - nodes.size());
            if (name.find_first_not_of('.') != std::string::npos) hosts[name].push_back(id);
        }
        return operations_.terminate(
            operation, hosts, [&](const std::string& name) { return remove(name, stop); }, stop);
    }

private:
    std::optional<Progress> remove(const std::string& name, const Stop& stop) {
        // The host asks as soon as a node has died, which may be because somebody is stopping its slice.
        const std::string path = path_of("nodes/" + cloud::url_escape(name), stop);
        const Json node = api_.find(path, "labels,state,queuedResource", stop).value_or(Json());
        if (is_kept(text_at(node, "state")) || (!node.is_null() && !ownership_.may_delete(labels_of(node))))
            return std::nullopt;
        // Deleting only its node would leave a queued resource behind, and still counted against the quota.
        const std::string owner = last_segment(text_at(node, "queuedResource"));
        const std::string queued = path_of("queuedResources/" + cloud::url_escape(owner.empty() ? name : owner), stop);
        const Json request =
            api_.find(queued, "name,tpu(nodeSpec(nodeId,multisliceParams,node(labels)))", stop).value_or(Json());
        if (owner.empty() ? ownership_.may_delete(labels_of(node_in(request))) : is_for_one_node(request)) {
            return progress_of(api_.remove(queued, {{"force", "true"}}, stop));
        }
        if (node.is_null()) return std::nullopt;
        if (!owner.empty()) orphaned_requests_.note_had_worker(owner);
        return progress_of(api_.remove(path, {}, stop));
    }

    std::string parent(const Stop& stop) {
        return fmt::format("projects/{}/locations/{}", api_.project(stop), api_.zone());
    }

    std::string path_of(const std::string& resource, const Stop& stop) { return parent(stop) + "/" + resource; }

    /// The host count seen on ready nodes overrides the built-in table.
    Shape as_seen(Shape shape) {
        const std::scoped_lock lock(mutex_);
        if (hosts_seen_.contains(shape.pod_type)) shape.hosts = hosts_seen_[shape.pod_type];
        return shape;
    }

    void check_hosts(const NodeType& type, const Shape& shape) {
        const std::int64_t hosts = as_seen(shape).hosts;
        if (type.hosts == hosts) return;
        throw Invalid("node_types." + type.name + ".hosts",
                      fmt::format("a {} has {} host(s), so leave `hosts` out", shape.pod_type, hosts));
    }

    std::string alarm_if_lacking(const NodeType& type, const Stop& stop) {
        std::unique_lock lock(mutex_);
        // Google's catalogue leaves out some types that it sells.
        if (hosts_seen_.contains(type.instance_type)) return {};
        lock.unlock();
        if (!offerings_.lacks(path_of("acceleratorTypes/" + type.instance_type, stop), stop)) return {};
        return fmt::format(
            "Google knows of no {} in {}, which node type {} needs. Correct its `launch` table, or give it a provider "
            "in a zone that has it.",
            type.instance_type, api_.zone(), type.name);
    }

    Network head_network(const std::map<std::string, Slice>& slices, const Join& join, const Stop& stop) {
        for (const auto& [name, slice] : slices) {
            if (slice.each.head && slice.each.state == State::running) return slice.network;
        }
        return head_.network(join, stop);
    }

    void note_ended_hosts(std::map<std::string, Slice>& slices, const Stop& stop) {
        std::map<std::string, std::int64_t> watched;
        for (const auto& [name, slice] : slices) {
            // Only the slices that we launched have a watchdog.
            if (slice.each.state != State::running || slice.each.launch_key.empty()) continue;
            watched[path_of("nodes/" + name, stop)] = slice.hosts;
        }
        for (auto& [path, ranks] : ended_hosts_.among(watched, stop))
            slices.at(last_segment(path)).ended = std::move(ranks);
    }

    NodeType describe(const NodeType& declared, const Stop& stop) {
        const NodeRequest request(declared);
        const Shape shape = as_seen(request.shape());
        Hardware hardware = shape.host();
        hardware.spot = request.spot();
        NodeType type = node_type_for(declared.name, hardware, api_.zone());
        type.instance_type = shape.pod_type;
        type.hosts = shape.hosts;
        type.quota_group = fmt::format("{}/{}/tpu-{}{}", api_.project(stop), api_.zone(), shape.generation,
                                       request.spot() ? "/spot" : "");
        if (amount_of(declared.resources, shape.head_resource()) == 0)
            type.leader_resources[shape.head_resource()] = one;
        type.labels["ray.io/tpu-pod-type"] = shape.pod_type;
        if (!shape.topology.empty()) type.labels["ray.io/tpu-topology"] = shape.topology;
        // Ray reserves a slice by asking for its head resource on a node with this label.
        type.labels[worker_id_label] = "0";
        return type;
    }

    std::optional<std::string> prepare(Operation launch, const Shape& shape) {
        // Ray gives each host its real number.
        launch.node_type.labels.erase(worker_id_label);
        Labels environment{{"TPU_ACCELERATOR_TYPE", shape.pod_type}};
        if (!shape.topology.empty()) environment["TPU_TOPOLOGY"] = shape.topology;
        return setup_.prepare(launch, environment);
    }

    std::optional<Slice> slice_of(const Json& node) {
        const std::optional<Machine> each = ownership_.recognise(labels_of(node));
        if (!each) return std::nullopt;
        Slice slice{.each = *each,
                    .network = Network::of(field(node, "networkConfig")),
                    .kept = is_kept(text_at(node, "state"))};
        slice.each.state = state_of_node(text_at(node, "state"));
        for (const Json& host : field(node, "networkEndpoints")) slice.addresses.push_back(text_at(host, "ipAddress"));
        const std::int64_t endpoints = std::ssize(slice.addresses);
        const std::optional<Shape> shape = shape_of(node);
        if (shape && slice.each.state == State::running && endpoints > 0 && shape->chips % endpoints == 0) {
            const std::scoped_lock lock(mutex_);
            hosts_seen_[shape->pod_type] = endpoints;
        }
        slice.hosts = shape ? as_seen(*shape).hosts : std::max<std::int64_t>(endpoints, 1);
        return slice;
    }

    /// This cluster's, by name. The API has no filter. `orphaned` gets the names of others' requests that have lost
    /// their workers.
    std::map<std::string, Slice> slices(const Stop& stop, std::vector<std::string>* orphaned = nullptr) {
        const auto all = [&](const std::string& kind, const std::string& fields) {
            const Pairs query{{"pageSize", "500"},
                              {"fields", fmt::format("{}({}),nextPageToken,unreachable", kind, fields)}};
            return api_.list(path_of(kind, stop), query, kind, stop);
        };
        const std::string common = "labels,acceleratorType,acceleratorConfig";
        std::map<std::string, Slice> found;
        std::set<std::string> others;
        std::set<std::string> requests_with_nodes;
        for (const Json& node :
             all("nodes", "name,state,networkEndpoints(ipAddress),networkConfig,queuedResource," + common)) {
            requests_with_nodes.insert(last_segment(text_at(node, "queuedResource")));
            const std::string name = last_segment(text_at(node, "name"));
            if (auto slice = slice_of(node)) {
                found[name] = std::move(*slice);
            } else {
                others.insert(name);
            }
        }
        for (const Json& queued : all("queuedResources", "name,state,tpu(nodeSpec(nodeId,node(" + common + ")))")) {
            const std::optional<Slice> asked = slice_of(node_in(queued));
            const std::string name = last_segment(text_at(queued, "name"));
            if (orphaned != nullptr && !asked && !requests_with_nodes.contains(name) &&
                orphaned_requests_.is_orphaned(queued))
                orphaned->push_back(name);
            // A request keeps the labels that it was made with, whatever becomes of its node's.
            if (!asked || others.contains(name)) continue;
            Slice& slice = found.try_emplace(name, *asked).first->second;
            apply_queue_state(field(queued, "state"), slice.each);
        }
        return found;
    }

    Progress create(const NodeRequest& request, const std::string& name, std::int64_t hosts, const Stop& stop) {
        const Labels metadata{{"trimtab-node", path_of("nodes/" + name, stop)},
                              {"trimtab-hosts", std::to_string(hosts)}};
        if (creates_.take_up_to(1) == 0)
            throw cloud::CloudError(FailureKind::throttled, "`creates_per_minute` is used up");
        try {
            if (!request.queued()) {
                return progress_of(api_.post(path_of("nodes", stop), {{"nodeId", name}}, request.node(metadata), stop));
            }
            const Pairs query{{"queuedResourceId", name}, {"requestId", request_id(name)}};
            const Json body = request.queued_resource(parent(stop), name, metadata);
            return progress_of(api_.post(path_of("queuedResources", stop), query, body, stop));
        } catch (const ApiError& error) {
            if (!error.already_exists()) throw;
            return Progress::finished();
        }
    }

    Progress check(const std::string& name, const Stop& stop) {
        const auto operation = api_.find_operation(path_of("operations/" + cloud::url_escape(name), stop), stop);
        return operation ? progress_of(*operation) : Progress::finished();
    }

    Api api_;
    cloud::RateLimit creates_;
    Ownership ownership_;
    Head head_;
    EndedHosts ended_hosts_;
    Offerings offerings_;
    OrphanedRequests orphaned_requests_;
    Operations operations_;
    setup::WorkerSetup setup_;
    std::mutex mutex_;
    std::vector<NodeType> configured_;
    std::map<std::string, std::int64_t> hosts_seen_;
};

}  // namespace
}  // namespace trimtab::tpu

TRIMTAB_PROVIDER(trimtab::cloud::Background<trimtab::tpu::Tpu>, "tpu", "Launches Cloud TPU slices.");
