#include <fmt/format.h>

#include <set>

#include "host/loading/settings.hpp"
#include "tools/conformance/criteria.hpp"

namespace trimtab::tools {
namespace {

void can_be_created(const Subject& subject) {
    std::optional<Instance> first(std::in_place, subject.spec, Services());
    const Instance second(subject.spec, {});
    first.emplace(subject.spec, Services());
    require(!std::filesystem::exists(subject.spec.state_dir), "it made its state directory");
}

void declares_sound_settings(const Subject& subject) {
    std::set<std::string> names{"plugin"};
    for (const Setting& setting : declared_settings(*subject.spec.component)) {
        require(!setting.name.empty() && names.insert(setting.name).second,
                fmt::format("the name \"{}\" is empty, reserved or used twice", setting.name));
        if (!setting.default_value.present()) continue;
        Value settings = subject.spec.settings;
        settings.set(setting.name, setting.default_value);
        try {
            make_spec(*subject.spec.component, settings);
        } catch (const Invalid& invalid) {
            require(false, fmt::format("the default of \"{}\" {}", invalid.key(), invalid.what()));
        }
    }
}

/// A later host asks for its newest table first.
void offers_only_its_tables(const Subject& subject) {
    const trimtab_component& component = *subject.spec.component;
    const std::string stem = fmt::format("trimtab.{}/", detail::view(component.kind));
    for (const std::string& id : {stem, stem + "1000", std::string("trimtab.unheard-of/1"), std::string()}) {
        require(component.table(detail::lend(id)) == nullptr, fmt::format("it gave a table for \"{}\"", id));
    }
}

}  // namespace

std::vector<Criterion> common_criteria() {
    return {{"instances can be made side by side, and write nothing", can_be_created},
            {"its settings have distinct names and valid defaults", declares_sound_settings},
            {"it offers no table that it does not know", offers_only_its_tables}};
}

}  // namespace trimtab::tools
