#include <trimtab/testing/scorer.hpp>

using namespace trimtab;
using namespace trimtab::testing;

int main() {
    ScorerBench scorer(TRIMTAB_PLUGIN_FILE, {.settings = Value::table({{"max_price", 1}})});
    const std::vector<NodeType> types{{.name = "small", .resources = units({{"CPU", 4}}), .price = 0.2},
                                      {.name = "large", .resources = units({{"CPU", 64}}), .price = 3.0}};

    const std::vector<Verdict> verdicts = scorer.score(types, units({{"CPU", 1}}), 10);
    TRIMTAB_EXPECT(!verdicts[0].veto);
    TRIMTAB_EXPECT(verdicts[1].veto && verdicts[1].reason == "its price is above max_price");
}
