// The provider `aws`: Ray workers on EC2.
#include "inventory.hpp"
#include "launcher.hpp"
#include "node_types.hpp"
#include "providers/common/background.hpp"
#include "providers/setup/worker_setup.hpp"
#include "request.hpp"

namespace trimtab::aws {
namespace {

constexpr const char* identify = R"(imds=${AWS_EC2_METADATA_SERVICE_ENDPOINT:-http://169.254.169.254}
imds=${imds%/}/latest
imds_token=$(fetch "$imds/api/token" -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 600')
machine_id=$(fetch "$imds/meta-data/instance-id" -H "X-aws-ec2-metadata-token: $imds_token")
zone=$(fetch "$imds/meta-data/placement/availability-zone" -H "X-aws-ec2-metadata-token: $imds_token")
)";

class Aws : public cloud::Cloud {
public:
    static std::vector<Setting> settings() {
        using enum Setting::Type;
        std::vector<Setting> all{
            {.name = "region", .type = text, .description = "Such as us-east-1.", .required = true},
            {"zones", texts, Value::list(), "The availability zones to launch in, best first. Empty allows any."},
            {"credential_command", texts, Value::list(),
             "A program and its arguments that print credentials as for `credential_process`."},
            {"profile", text, "", "The profile in ~/.aws to take credentials from, in place of the environment's."},
            {"endpoint", text, "", "The address of EC2's API, if not the region's own."},
            {"ca_file", path, "", "The authorities to trust for EC2 and STS, if not the system's."},
            {"rate_scale", number, 1.0, "The account's API rates that may be used, as a multiple of EC2's defaults.",
             0.1, 1000}};
        std::ranges::move(setup::WorkerSetup::settings(), std::back_inserter(all));
        return all;
    }

    explicit Aws(const Context& context)
        : ec2_(context),
          setup_(context, {identify}),
          types_(context, ec2_),
          inventory_(context, ec2_),
          launcher_(context, ec2_) {}

    ProviderTraits configure(const std::vector<NodeType>& node_types) override {
        for (const NodeType& type : node_types) check(type);
        setup_.configure(node_types);
        types_.configure(node_types);
        inventory_.configure(node_types);
        return {.supplies_types = true};
    }

    Result list(const Operation& operation, const Stop& stop) override {
        Result result = inventory_.list(stop);
        result.node_types = types_.describe(stop);
        launcher_.learn_from(result.machines);
        setup_.update(operation, result.machines);
        return result;
    }

    Result launch(const Operation& operation, const Stop& stop) override {
        const Boot boot{setup_.prepare(operation), setup_.ends_itself(operation.node_type)};
        Result result = launcher_.launch(operation, boot, stop);
        // The reply to a launch need not show the tags.
        for (Machine& machine : result.machines) {
            machine.launch_key = operation.launch_key;
            machine.node_type = operation.node_type.name;
        }
        inventory_.expect(result.machines);
        return result;
    }

    Result terminate(const Operation& operation, const Stop& stop) override {
        inventory_.terminate(operation.machine_ids, stop);
        return {};
    }

private:
    Ec2 ec2_;
    setup::WorkerSetup setup_;
    NodeTypes types_;
    Inventory inventory_;
    Launcher launcher_;
};

}  // namespace
}  // namespace trimtab::aws

TRIMTAB_PROVIDER(trimtab::cloud::Background<trimtab::aws::Aws>, "aws", "Launches Ray workers on Amazon EC2.");
