#include <trimtab/testing/provider.hpp>

using namespace trimtab;
using namespace trimtab::testing;

int main() {
    const NodeType small{.name = "small", .resources = units({{"CPU", 4}})};
    ProviderBench provider(TRIMTAB_PLUGIN_FILE, {small});

    const Result launched = provider.launch(small, 2, "key");
    TRIMTAB_EXPECT(launched.outcome == Outcome::done && launched.machines.size() == 2);
    TRIMTAB_EXPECT(provider.launch(small, 2, "key").machines == launched.machines);

    provider.terminate({launched.machines[0].id});
    TRIMTAB_EXPECT(provider.list().machines == std::vector{launched.machines[1]});
}
