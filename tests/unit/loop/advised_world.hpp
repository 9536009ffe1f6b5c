#pragma once

#include "host/loop/strategies.hpp"
#include "tests/unit/loop/world.hpp"
#include "trimtab/strategy.hpp"

namespace trimtab::test {

/// A world whose strategies are functions of the test's, called through the ABI.
class AdvisedWorld : public World {
public:
    using Script = std::function<void(const Round&, Advice&)>;

    AdvisedWorld() {
        advise = [this](const auto&... round) { return strategies_->advise(round...); };
        decided = [this](const host::ScalingDecision& decision) { decisions.push_back(decision); };
    }

    /// Makes a new instance for each.
    void use(std::vector<Script> in_order) {
        scripts = std::move(in_order);
        std::vector<host::PluginSpec> specs;
        for (std::int64_t index = 0; index < std::ssize(scripts); ++index) {
            specs.push_back(
                {.component = detail::component<detail::StrategyBinding, Scripted>("strategy", "script", ""),
                 .settings = Value::table({{"index", index}}),
                 .instance_name = "script"});
        }
        strategies_.emplace(specs, [](const std::string&) { return host::Services{}; });
    }

    std::vector<host::ScalingDecision> decisions;

private:
    struct Scripted : ScalingStrategy {
        explicit Scripted(const Context& context) : index(context.settings["index"].integer()) {}
        void advise(const Round& round, Advice& advice) override { scripts.at(index)(round, advice); }

        std::int64_t index;
    };

    static inline std::vector<Script> scripts;
    std::optional<host::Strategies> strategies_;
};

}  // namespace trimtab::test
