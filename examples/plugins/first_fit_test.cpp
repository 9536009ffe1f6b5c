// The test kit calls a plugin through the C ABI, so it tests one in any language.
#include <trimtab/testing/policy.hpp>

using namespace trimtab::testing;
using Picks = std::vector<Pick>;

int main() {
    PolicyBench policy(TRIMTAB_PLUGIN_FILE);
    const trimtab::Resources size = units({{"CPU", 4}, {"GPU", 2}});
    const std::vector<Node> nodes{{.id = "b", .total = size, .labels = {{"zone", "east"}}},
                                  {.id = "a", .total = size, .used = units({{"CPU", 1}, {"GPU", 0.5}})}};

    TRIMTAB_EXPECT(policy.place(nodes, units({{"CPU", 1}}), 5) == Picks{{"a", 3}, {"b", 2}});
    TRIMTAB_EXPECT(policy.place(nodes, units({{"GPU", 0.6}}), 9) == Picks{{"a", 1}, {"b", 2}});
    TRIMTAB_EXPECT(policy.place(nodes, units({{"CPU", 1}}), 1, {{"zone", {"east"}}}) == Picks{{"b", 1}});
    TRIMTAB_EXPECT(policy.choose(nodes, units({{"GPU", 2}})) == "b");
    TRIMTAB_EXPECT(policy.choose(nodes, units({{"licence", 1}})).empty());
}
