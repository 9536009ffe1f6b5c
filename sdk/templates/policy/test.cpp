#include <trimtab/testing/policy.hpp>

using namespace trimtab::testing;

int main() {
    PolicyBench policy(TRIMTAB_PLUGIN_FILE);
    const std::vector<Node> nodes{{.id = "empty", .total = units({{"CPU", 8}})},
                                  {.id = "half", .total = units({{"CPU", 8}}), .used = units({{"CPU", 4}})}};

    TRIMTAB_EXPECT(policy.choose(nodes, units({{"CPU", 1}})) == "half");
    TRIMTAB_EXPECT(policy.choose(nodes, units({{"CPU", 6}})) == "empty");
    TRIMTAB_EXPECT(policy.place(nodes, units({{"CPU", 1}}), 6) == std::vector<Pick>{{"half", 4}, {"empty", 2}});
}
