// The provider `gcp`: Compute Engine instances in one zone.
#include <fmt/format.h>

#include "providers/common/background.hpp"
#include "providers/common/tags.hpp"
#include "providers/gcp/machine_types.hpp"
#include "providers/gcp/scripts.hpp"
#include "providers/gcp/stop_causes.hpp"
#include "providers/google/alarms.hpp"
#include "providers/google/head.hpp"
#include "providers/google/operations.hpp"
#include "providers/setup/worker_setup.hpp"

namespace trimtab::gcp {
namespace {

using namespace google;

Machine::State state_of(const Json& instance) {
    if (is_down(instance)) return Machine::State::stopped;
    return field(instance, "status") == "RUNNING" ? Machine::State::running : Machine::State::pending;
}

/// The hosts of a TPU can show up as instances, with their node's labels.
bool belongs_to_a_tpu(const Labels& labels) {
    return labels.contains("tpu_cores");
}

std::optional<ApiError> error_in(const Json& operation) {
    if (!operation.contains("error")) return std::nullopt;
    return ApiError(error_details_of(field(operation, "error"), integer_at(operation, "httpErrorStatusCode")),
                    Outcome::failed);
}

/// Whether all that the operation says is that a bulk insert made too few.
bool gives_no_cause(const Json& operation) {
    const Json& errors = field(operation, "error", "errors");
    return std::all_of(errors.begin(), errors.end(),
                       [](const Json& error) { return field(error, "code") == "VM_MIN_COUNT_NOT_REACHED"; });
}

bool was_throttled(const Progress& progress) {
    return progress.error && progress.error->kind() == FailureKind::throttled && progress.made == 0;
}

class Gcp : public cloud::Cloud {
public:
    static std::vector<Setting> settings() {
        std::vector<Setting> all = Api::settings("https://compute.googleapis.com", 1500);
        all.push_back({"shutdown_wait_s", Setting::Type::integer, 120,
                       "How long a worker that cannot report its shutdown is given to stop, before it is deleted.", 0,
                       3600});
        return all;
    }

    explicit Gcp(const Context& context)
        : api_(context.settings, "compute/v1/"),
          ownership_(context.cluster_name, api_.zone()),
          machine_types_(api_),
          head_(context.host, api_, ownership_),
          stop_causes_(context.host, api_, static_cast<Seconds>(context.settings["shutdown_wait_s"].integer())),
          operations_(context.host, api_.zone(), std::bind_front(&Gcp::check, this)),
          setup_(context, platform(api_.root())) {}

    ProviderTraits configure(const std::vector<NodeType>& node_types) override {
        machine_types_.configure(node_types);
        setup_.configure(node_types);
        ownership_.remember(node_types);
        return {.supplies_types = true};
    }

    Result list(const Operation& operation, const Stop& stop) override {
        const double asked_at = cloud::steady_now();
        Result result;
        std::vector<Json> instances = instances_with(cloud::tag::cluster, ownership_.cluster_label(), stop);
        result.node_types = machine_types_.describe(result.alarm, stop);
        leave_out_kept(instances, result.alarm, stop);
        result.machines = machines_of(instances);
        operations_.complete(result.machines, asked_at, stop);
        setup_.update(operation, result.machines);
        std::ranges::copy_if(head_.machines(operation.join, stop), std::back_inserter(result.machines),
                             [&](const Machine& head) { return head.zone != api_.zone(); });
        return result;
    }

    Result launch(const Operation& operation, const Stop& stop) override {
        InstanceRequest request = machine_types_.request_for(operation.node_type, stop);
        if (request.lacks_network()) request.use(head_.network(operation.join, stop));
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
        const auto list_created = [&] {
            return machines_of(instances_with(cloud::tag::launch_key, operation.launch_key, stop));
        };
        if (operation.count > 1 && request.allows_bulk()) {
            return operations_.launch(operation, {1, insert_all, list_created}, stop);
        }
        return operations_.launch(operation, {operation.count, insert_one}, stop);
    }

    Result terminate(const Operation& operation, const Stop& stop) override {
        std::map<std::string, std::vector<std::string>> hosts;
        for (const std::string& id : operation.machine_ids) {
            if (is_name(id)) hosts[id] = {id};
        }
        const auto remove = [&](const std::string& name) -> std::optional<Progress> {
            const std::string path = api_.in_zone("instances/" + name, stop);
            // The host asks as soon as a node has died, which may be because somebody is stopping its machine.
            const Json instance =
                api_.find(path, fmt::format("{},metadata", StopCauses::fields), stop).value_or(Json());
            const Labels labels = labels_of(instance);
            if (!ownership_.may_delete(labels) || belongs_to_a_tpu(labels)) return std::nullopt;
            if (!stop_causes_.may_delete(instance, stop)) return std::nullopt;
            return progress_of(api_.remove(path, {}, stop), stop);
        };
        return operations_.terminate(operation, hosts, remove, stop);
    }

private:
    /// More than the number of times that the host repeats one launch.
    static constexpr int most_rounds = 30;

    /// This cluster's workers, and its head unless that is down.
    std::vector<Json> instances_with(const char* label, const std::string& value, const Stop& stop) {
        // Without `fields`, each instance would come with its start-up script.
        const Pairs query{
            {"filter", fmt::format("labels.{} = \"{}\"", label, value)},
            {"maxResults", "500"},
            {"fields", fmt::format("items({},networkInterfaces(networkIP)),nextPageToken", StopCauses::fields)}};
        std::vector<Json> instances = api_.list(api_.in_zone("instances", stop), query, "items", stop);
        std::erase_if(instances, [&](const Json& instance) {
            const Labels labels = labels_of(instance);
            const std::optional<Machine> machine = ownership_.recognise(labels);
            return !machine || belongs_to_a_tpu(labels) || (machine->head && is_down(instance));
        });
        return instances;
    }

    std::vector<Machine> machines_of(const std::vector<Json>& instances) const {
        std::vector<Machine> machines;
        for (const Json& instance : instances) {
            Machine& machine = machines.emplace_back(ownership_.recognise(labels_of(instance)).value());
            machine.id = text_at(instance, "name");
            machine.state = state_of(instance);
            machine.address = text_at(first_of(field(instance, "networkInterfaces")), "networkIP");
        }
        return machines;
    }

    /// The host would ask again and again for a stopped machine to be terminated.
    void leave_out_kept(std::vector<Json>& instances, std::string& alarm, const Stop& stop) {
        try {
            stop_causes_.look_up(instances, stop);
        } catch (const cloud::CloudError& error) {
            add_alarm(alarm, fmt::format("Cannot find out what stopped some workers: {}.", error.what()));
        }
        std::vector<std::string> kept;
        std::erase_if(instances, [&](const Json& instance) {
            if (!is_down(instance) || stop_causes_.known(instance).value_or(false)) return false;
            if (is_fully_stopped(instance)) kept.push_back(text_at(instance, "name"));
            return true;
        });
        add_alarm(alarm, kept_alarm(kept, "instances", api_.zone()));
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
            return progress_of(api_.post(api_.in_zone(method, stop), identified, body, stop), stop);
        };
        try {
            creation.progress = ask(names.front());
            // The host repeats a throttled launch, but a request id only brings back the operation that it began.
            for (int round = 0; round < most_rounds && was_throttled(creation.progress); ++round) {
                creation.progress = ask(creation.progress.operation);
            }
        } catch (const ApiError& error) {
            if (!error.already_exists()) throw;
            creation.progress = {.done = true, .error = error};
        }
        return creation;
    }

    Progress check(const std::string& name, const Stop& stop) {
        const auto operation = api_.find_operation(api_.in_zone("operations/" + cloud::url_escape(name), stop), stop);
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
        if ((progress.error || progress.made < wanted) && gives_no_cause(operation)) {
            if (auto cause = child_operation_error(operation, stop)) progress.error = std::move(cause);
        }
        if (!progress.error && progress.made < wanted) {
            progress.error = ApiError(
                {{"insufficientCapacity"}, fmt::format("Google made {} of {} machines", progress.made, wanted)},
                Outcome::failed);
        }
        return progress;
    }

    /// The reason why a bulk insert fell short may be only in the operations of its single inserts.
    std::optional<ApiError> child_operation_error(const Json& bulk, const Stop& stop) {
        if (!bulk.contains("operationGroupId")) return std::nullopt;
        const Pairs query{{"filter", fmt::format("operationGroupId = \"{}\"", text_at(bulk, "operationGroupId"))},
                          {"fields", "items(error,httpErrorStatusCode),nextPageToken"}};
        try {
            for (const Json& member : api_.list(api_.in_zone("operations", stop), query, "items", stop)) {
                if (!gives_no_cause(member)) return error_in(member);
            }
        } catch (const cloud::CloudError&) {
            // The bulk insert's own error is used instead.
        }
        return std::nullopt;
    }

    Api api_;
    Ownership ownership_;
    MachineTypes machine_types_;
    Head head_;
    StopCauses stop_causes_;
    Operations operations_;
    setup::WorkerSetup setup_;
};

}  // namespace
}  // namespace trimtab::gcp

TRIMTAB_PROVIDER(trimtab::cloud::Background<trimtab::gcp::Gcp>, "gcp", "Launches Google Compute Engine instances.");
