#include "planner/scorer_chain.hpp"
#include "tools/conformance/criteria.hpp"

namespace trimtab::tools {
namespace {

/// All the numbers of a verdict, or a type's price and shares.
using Opinion = std::vector<double>;

struct ScorerCase {
    Rules rules;
    Snapshot snapshot;
};

/// Types that are free, unpriced, sold out, accelerated and sliced, and the user's own.
ScorerCase mixed_case(const Config& config) {
    ScorerCase scorer_case;
    scorer_case.rules.node_types = {
        {.name = "free", .resources = {{"CPU", 2 * one}}, .labels = {{"market", "reserved"}}, .price = 0},
        {.name = "unpriced", .resources = {{"CPU", 64 * one}, {"memory", one << 40}}, .priority = -1},
        {.name = "spot",
         .quota_group = "q",
         .resources = {{"CPU", 8 * one}},
         .labels = {{"market", "spot"}},
         .price = 0.1},
        {.name = "gpu", .quota_group = "q", .resources = {{"CPU", 8 * one}, {"GPU", 4 * one}}, .price = 4},
        {.name = "slice",
         .resources = {{"TPU", 4 * one}},
         .leader_resources = {{"lead", one}},
         .price = 9,
         .hosts = 4}};
    for (const NodeType& type : config.rules.node_types) {
        if (scorer_case.rules.find_type(type.name) == nullptr) scorer_case.rules.node_types.push_back(type);
    }
    for (const Resources& request : {Resources{{"CPU", one}}, Resources{{"CPU", one}, {"GPU", one / 2}},
                                     Resources{{"TPU", 4 * one}}, Resources{}}) {
        scorer_case.snapshot.demand.push_back({{{request}, 100}});
    }
    scorer_case.snapshot.failures = {{.kind = FailureKind::capacity, .node_type = "spot", .age = 5},
                                     {.kind = FailureKind::quota, .node_type = "gpu", .age = 5000, .count = 3}};
    scorer_case.snapshot.now = 1'800'000'000;
    const Resources size{{"CPU", 8 * one}};
    scorer_case.snapshot.nodes = {
        {.id = "head", .head = true},
        {.id = "busy", .type = "spot", .total = size},
        {.id = "new", .type = "spot", .state = Node::State::starting, .total = size, .available = size},
        {.id = "untyped", .idle = 60, .total = size, .available = size}};
    return scorer_case;
}

/// The same types in another order and at other prices, with no node, work or failure.
ScorerCase quiet_case(const Config& config) {
    ScorerCase scorer_case{mixed_case(config).rules};
    std::ranges::reverse(scorer_case.rules.node_types);
    for (NodeType& type : scorer_case.rules.node_types) type.price = type.price.value_or(1) * 3;
    return scorer_case;
}

class ScorerCheck {
public:
    enum class Calls { together, apart_and_backwards };

    explicit ScorerCheck(const Subject& subject) : scorer_(subject.spec, {}) {}

    /// On each type, empty and with one of each shape that it fits. The scorer chain checks every number.
    std::vector<Opinion> opinions(const ScorerCase& scorer_case, Calls calls = Calls::together,
                                  ScorerChain::Reasons reasons = ScorerChain::Reasons::no) {
        const Problem problem(scorer_case.rules, scorer_case.snapshot);
        ScorerChain scorer_chain(problem, {&scorer_, 1}, ++markets_);
        std::vector<Candidates> batches(calls == Calls::together ? 1 : 0);
        for (std::uint32_t type = 0; type < problem.offers.size(); ++type) {
            for (std::uint32_t shape = 0; shape <= problem.shapes.size(); ++shape) {
                const bool holds = shape < problem.shapes.size();
                if (holds && problem.shapes[shape].fits[type] == 0) continue;
                if (calls != Calls::together) batches.emplace(batches.begin());
                batches.front().add(type);
                if (holds) batches.front().hold(shape, 1);
            }
        }
        std::vector<Opinion> result;
        for (const Candidates& batch : batches) {
            const Verdicts verdicts = scorer_chain.score(batch, reasons);
            for (std::uint32_t index = 0; index < batch.size(); ++index) {
                const trimtab_verdict& verdict = verdicts.of(0, index);
                Opinion& opinion = result.emplace_back(std::begin(verdict.rank), std::end(verdict.rank));
                opinion.insert(opinion.end(), {static_cast<double>(verdict.flags), verdicts.cost(index),
                                               static_cast<double>(verdicts.at_most(0, index)),
                                               verdicts.until(0, index), verdicts.doubt_until(0, index)});
            }
        }
        if (calls != Calls::together) std::ranges::reverse(result);
        for (const StatedPrice& price : scorer_chain.ask_prices()) result.push_back({price.value_or(TRIMTAB_NO_PRICE)});
        for (const Split& split : scorer_chain.splits()) {
            for (const trimtab_share& share : split.shares)
                result.push_back({static_cast<double>(share.group), share.weight, share.amount});
        }
        return result;
    }

private:
    ScorerSlot scorer_;
    std::uint64_t markets_ = 0;
};

void gives_numbers(const Subject& subject) {
    for (const auto scorer_case : {mixed_case, quiet_case}) ScorerCheck(subject).opinions(scorer_case(subject.config));
}

void judges_each_alone(const Subject& subject) {
    const ScorerCase scorer_case = mixed_case(subject.config);
    require(ScorerCheck(subject).opinions(scorer_case) ==
                ScorerCheck(subject).opinions(scorer_case, ScorerCheck::Calls::apart_and_backwards),
            "it judged candidates differently when they came one by one, in another order");
}

void explains_harmlessly(const Subject& subject) {
    const ScorerCase scorer_case = mixed_case(subject.config);
    require(ScorerCheck(subject).opinions(scorer_case) ==
                ScorerCheck(subject).opinions(scorer_case, ScorerCheck::Calls::together, ScorerChain::Reasons::yes),
            "its verdicts changed when it was asked for reasons");
}

void follows_the_market(const Subject& subject) {
    ScorerCheck seasoned(subject);
    for (const auto make : {mixed_case, quiet_case, mixed_case}) {
        const ScorerCase scorer_case = make(subject.config);
        require(seasoned.opinions(scorer_case) == ScorerCheck(subject).opinions(scorer_case),
                "it judged a market differently from an instance that had seen no other");
    }
}

}  // namespace

std::vector<Criterion> scorer_criteria() {
    return {{"its ranks are finite, and its costs, caps, prices and shares at least 0", gives_numbers},
            {"a verdict depends on no other candidate", judges_each_alone},
            {"asking for reasons changes no verdict", explains_harmlessly},
            {"a verdict depends on no earlier market", follows_the_market}};
}

}  // namespace trimtab::tools
