#include <trimtab/strategy.hpp>

class MyStrategy : public trimtab::ScalingStrategy {
public:
    static std::vector<trimtab::Setting> settings() {
        return {{.name = "wait_s",
                 .type = trimtab::Setting::Type::number,
                 .default_value = 30.0,
                 .description = "How long work waits for a busy node before another is bought",
                 .minimum = 0}};
    }

    explicit MyStrategy(const trimtab::Context& context) : wait_(context.settings["wait_s"].number()) {}

    // Called once a round. The advice comes filled in, so what you leave alone stays as configured.
    void advise(const trimtab::Round& round, trimtab::Advice& advice) override {
        const auto busy = [](const trimtab::FleetNode& node) { return !node.work.empty(); };
        if (std::ranges::none_of(round.fleet.nodes, busy)) return;

        for (std::size_t index = 0; index < round.waiting.size(); ++index) {
            const trimtab::WaitingWork& work = round.waiting[index];
            if (work.gang || work.age >= wait_) continue;
            advice.admit[index] = 0;
            advice.explain_waiting(index, "a busy node may soon have room");
            advice.call_by(round.fleet.now + wait_ - work.age);
        }
    }

private:
    trimtab::Seconds wait_;
};

TRIMTAB_STRATEGY(MyStrategy, "@NAME@", "Lets new work wait for a busy node before buying another");
