#include "host/config/node_types.hpp"
#include "tools/conformance/criteria.hpp"

namespace trimtab::tools {
namespace {

ConfiguredProvider configured(const Subject& subject) {
    return configure_provider(subject.config, subject.spec, {});
}

void configures_again(const Subject& subject) {
    const auto [name, provider, traits] = configured(subject);
    require(provider->configure(declared_types(subject.config, name)) == traits, "its traits changed");
    require(!std::filesystem::exists(subject.spec.state_dir), "it made its state directory");
}

void is_quiet_unasked(const Subject& subject) {
    const std::unique_ptr<Provider> provider = configured(subject).provider;
    provider->cancel(1);
    require(provider->poll().empty(), "it delivered a result that nobody had asked for");
}

void refuses_the_unknown(const Subject& subject) {
    const std::unique_ptr<Provider> provider = configured(subject).provider;
    try {
        provider->submit({.kind = static_cast<Operation::Kind>(1000), .id = 1});
    } catch (const Invalid&) {
        return;
    }
    require(false, "it accepted one");
}

}  // namespace

std::vector<Criterion> provider_criteria() {
    return {{"it can be configured twice, and writes nothing", configures_again},
            {"with nothing submitted, a cancel and a poll give nothing", is_quiet_unasked},
            {"an unknown kind of operation is invalid", refuses_the_unknown}};
}

}  // namespace trimtab::tools
