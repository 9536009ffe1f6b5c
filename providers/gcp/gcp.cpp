// The provider `gcp`: Compute Engine instances in one zone.
#include <fmt/format.h>

#include "providers/common/background.hpp"
#include "providers/common/tags.hpp"
#include "providers/gcp/machine_types.hpp"
#include "providers/google/names.hpp"
#include "providers/google/operations.hpp"
#include "providers/google/workers.hpp"
#include "providers/setup/worker_setup.hpp"

namespace trimtab::gcp {
namespace {

using namespace google;

Machine::State state_of(std::string_view status) {
    // TERMINATED means stopped: the instance and its disks are still there.
    constexpr std::array stopped{"STOPPING", "STOPPED", "SUSPENDING", "SUSPENDED", "DEPROVISIONING", "TERMINATED"};
    if (std::ranges::find(stopped, status) != stopped.end()) return Machine::State::stopped;
    return status == "RUNNING" ? Machine::State::running : Machine::State::pending;
}

/// The hosts of a TPU can show up as instances, with their node's labels.
bool belongs_to_a_tpu(const Labels& labels) {
    return labels.contains("tpu_cores");
}

std::optional<ApiError> error_in(const Json& operation) {
    if (!operation.contains("error")) return std::nullopt;
    return ApiError(complaint_of(field(operation, "error"), integer_at(operation, "httpErrorStatusCode")),
                    Outcome::failed);
}

bool was_throttled(const Progress& progress) {
    return progress.error && progress.error->kind() == FailureKind::throttled && progress.made == 0;
}

class Gcp : public cloud::Cloud {
public:
    static std::vector<Setting> settings() { return Api::settings("https://compute.googleapis.com", 1500); }

    explicit Gcp(const Context& context)
        : api_(context.settings, "compute/v1/"),
          ownership_(context.cluster_name, api_.zone()),
          machine_types_(context.host, api_),
          operations_(context.host, api_.zone(), std::bind_front(&Gcp::check, this)),
          setup_(context, {metadata_preamble() + "machine_id=$(metadata name)\n"}) {}

    ProviderTraits configure(const std::vector<NodeType>& node_types) override {
        machine_types_.configure(node_types);
        setup_.configure(node_types);
        ownership_.remember(node_types);
        return {.supplies_types = true};
    }

    Result list(const Operation& operation, const Stop& stop) override {
        const double asked_at = cloud::steady_now();
        Result result{.machines = instances_with(cloud::tag::cluster, ownership_.cluster_label(), stop),
                      .node_types = machine_types_.describe(stop)};
        operations_.complete(result.machines, asked_at, stop);
        setup_.tend(operation, result.machines);
        return result;
    }

    Result launch(const Operation& operation, const Stop& stop) override {
        InstanceRequest request = machine_types_.request_for(operation.node_type, stop);
        request.add(ownership_.labels_for(operation), setup_.prepare(operation));
        std::vector<std::string> names;
        names.reserve(operation.count);
        while (std::ssize(names) < operation.count) {
            names.push_back(ownership_.name_for(operation, std::ssize(names), "compute"));
        }

        const auto insert_one = [&](std::int64_t index) {
            Pairs query;
            if (!request.template_path().empty()) query.emplace_back("sourceInstanceTemplate", request.template_path());
            return create(operation, {names[index]}, "instances", query, request.insert(names[index], api_.zone()),
                          stop);
        };
        const auto insert_all = [&](std::int64_t /*index*/) {
            return create(operation, names, "instances/bulkInsert", {}, request.bulk_insert(names), stop);
        };
        const auto survivors = [&] { return instances_with(cloud::tag::launch_key, operation.launch_key, stop); };
        if (operation.count > 1 && request.allows_bulk()) {
            return operations_.launch(operation, {1, insert_all, survivors}, stop);
        }
        return operations_.launch(operation, {operation.count, insert_one}, stop);
    }

    Result terminate(const Operation& operation, const Stop& stop) override {
        std::map<std::string, std::vector<std::string>> hosts;
        for (const std::string& id : operation.machine_ids) {
            if (is_name(id)) hosts[id] = {id};
        }
        const auto remove = [&](const std::string& name) -> std::optional<Progress> {
            const std::string path = in_zone("instances/" + name, stop);
            const Labels labels = labels_of(api_.find(path, "labels", stop).value_or(Json()));
            if (!ownership_.may_delete(labels) || belongs_to_a_tpu(labels)) return std::nullopt;
            return progress_of(api_.remove(path, {}, stop), stop);
        };
        return operations_.terminate(operation, hosts, remove, stop);
    }

private:
    /// More repeats than the host makes of one launch.
    static constexpr int most_rounds = 30;

    std::string in_zone(std::string_view path, const Stop& stop) {
        return fmt::format("projects/{}/zones/{}/{}", api_.project(stop), api_.zone(), path);
    }

    std::vector<Machine> instances_with(const char* label, const std::string& value, const Stop& stop) {
        // Without `fields`, each instance would come with its start-up script.
        const Pairs query{{"filter", fmt::format("labels.{} = \"{}\"", label, value)},
                          {"maxResults", "500"},
                          {"fields", "items(name,status,labels,networkInterfaces(networkIP)),nextPageToken"}};
        std::vector<Machine> machines;
        for (const Json& instance : api_.list(in_zone("instances", stop), query, "items", stop)) {
            const Labels labels = labels_of(instance);
            std::optional<Machine> machine = ownership_.recognise(labels);
            if (!machine || belongs_to_a_tpu(labels)) continue;
            machine->id = text_at(instance, "name");
            machine->state = state_of(text_at(instance, "status"));
            machine->address = text_at(first_of(field(instance, "networkInterfaces")), "networkIP");
            machines.push_back(std::move(*machine));
        }
        return machines;
    }

    Creation create(const Operation& launch, const std::vector<std::string>& names, std::string_view method,
                    const Pairs& query, const Json& body, const Stop& stop) {
        Creation creation;
        for (const std::string& name : names) {
            creation.machines.push_back(
                {.id = name, .node_type = launch.node_type.name, .launch_key = launch.launch_key, .zone = api_.zone()});
        }
        const auto ask = [&](const std::string& seed) {
            Pairs identified = query;
            identified.emplace_back("requestId", request_id(seed));
            return progress_of(api_.post(in_zone(method, stop), identified, body, stop), stop);
        };
        try {
            creation.progress = ask(names.front());
            // The host repeats a throttled launch, but a request id only brings back the operation that it began.
            for (int round = 0; round < most_rounds && was_throttled(creation.progress); ++round) {
                creation.progress = ask(creation.progress.operation);
            }
        } catch (const ApiError& error) {
            if (!error.says_taken()) throw;
            creation.progress = {.done = true, .error = error};
        }
        return creation;
    }

    Progress check(const std::string& name, const Stop& stop) {
        const auto operation = api_.find_operation(in_zone("operations/" + cloud::url_escape(name), stop), stop);
        return operation ? progress_of(*operation, stop) : Progress::finished();
    }

    Progress progress_of(const Json& operation, const Stop& stop) {
        Progress progress{.operation = text_at(operation, "name"), .done = field(operation, "status") == "DONE"};
        if (!progress.done) return progress;
        progress.error = error_in(operation);
        std::int64_t wanted = 0;
        for (const Json& counts : field(operation, "instancesBulkInsertOperationMetadata", "perLocationStatus")) {
            wanted += integer_at(counts, "targetVmCount");
            progress.made += integer_at(counts, "createdVmCount") - integer_at(counts, "deletedVmCount");
        }
        progress.made = std::max<std::int64_t>(progress.made, 0);
        if (!progress.error && progress.made < wanted)
            progress.error = shortfall(operation, progress.made, wanted, stop);
        return progress;
    }

    /// A bulk insert that reached `minCount` has no error of its own. Those of its single inserts may give the reason.
    ApiError shortfall(const Json& bulk, std::int64_t made, std::int64_t wanted, const Stop& stop) {
        const Pairs query{{"filter", fmt::format("operationGroupId = \"{}\"", text_at(bulk, "operationGroupId"))},
                          {"fields", "items(error,httpErrorStatusCode),nextPageToken"}};
        try {
            for (const Json& single : api_.list(in_zone("operations", stop), query, "items", stop)) {
                if (const auto error = error_in(single)) return *error;
            }
        } catch (const cloud::CloudError&) {
            // The counts will do.
        }
        return {{{"insufficientCapacity"}, fmt::format("Google made {} of {} machines", made, wanted)},
                Outcome::failed};
    }

    Api api_;
    Ownership ownership_;
    MachineTypes machine_types_;
    Operations operations_;
    setup::WorkerSetup setup_;
};

}  // namespace
}  // namespace trimtab::gcp

TRIMTAB_PROVIDER(trimtab::cloud::Background<trimtab::gcp::Gcp>, "gcp", "Launches Google Compute Engine instances.");
