#include <fmt/core.h>

#include <cmath>

#include "trimtab/scorer.hpp"

namespace {

using trimtab::Failure;
using trimtab::Seconds;
using trimtab::Setting;

class Availability : public trimtab::Scorer {
public:
    static std::vector<Setting> settings() {
        return {{"ttl_s", Setting::Type::number, 1800.0, "how long a failed type ranks below the others", 0},
                {"backoff_s", Setting::Type::number, 30.0,
                 "how long a failed type is not tried at all; it doubles with each failure in a row", 0},
                {"max_backoff_s", Setting::Type::number, 300.0, "the longest that the back-off gets", 0}};
    }

    explicit Availability(const trimtab::Context& context)
        : ttl_(context.settings["ttl_s"].number()),
          backoff_(context.settings["backoff_s"].number()),
          max_backoff_(context.settings["max_backoff_s"].number()) {}

    void prepare(const trimtab::Market& market) override {
        worst_.assign(market.types.size(), nullptr);
        doubt_ends_.assign(market.types.size(), 0);
        for (std::size_t failed = 0; failed < market.types.size(); ++failed) {
            const std::string& group = market.types[failed].quota_group;
            for (const Failure& failure : market.failures[failed]) {
                if (failure.age >= ttl_) continue;
                const bool shared = failure.kind == trimtab::FailureKind::quota && !group.empty();
                for (std::size_t type = 0; type < market.types.size(); ++type) {
                    const bool hit = type == failed || (shared && market.types[type].quota_group == group);
                    if (hit) hold_against(type, failure, market.now);
                }
            }
        }
    }

    trimtab::Verdict score(const trimtab::Candidate& candidate) override {
        const Failure* failure = worst_[candidate.type_index()];
        if (failure == nullptr) return {};
        const bool veto = wait(*failure) > 0;
        const Seconds doubt_ends = doubt_ends_[candidate.type_index()];
        return {.veto = veto,
                .doubtful = true,
                .rank = {-1},
                .reason = candidate.explaining() ? describe(*failure, candidate.type()) : std::string(),
                .until = veto ? candidate.market().now + wait(*failure) : doubt_ends,
                .doubt_until = doubt_ends};
    }

private:
    void hold_against(std::size_t type, const Failure& failure, Seconds now) {
        if (worst_[type] == nullptr || wait(failure) > wait(*worst_[type])) worst_[type] = &failure;
        doubt_ends_[type] = std::max(doubt_ends_[type], now + ttl_ - failure.age);
    }

    /// Until the type may be tried again; negative once it may.
    Seconds wait(const Failure& failure) const {
        const int doublings = static_cast<int>(std::min<std::int64_t>(failure.count - 1, 30));
        return std::min({std::ldexp(backoff_, doublings), max_backoff_, ttl_}) - failure.age;
    }

    std::string describe(const Failure& failure, const trimtab::NodeType& type) const {
        std::string text = fmt::format("{} failure {:.0f} s ago", name_of(failure.kind), failure.age);
        if (failure.node_type != type.name) text += fmt::format(" on {}, which shares its quota", failure.node_type);
        if (wait(failure) > 0) text += fmt::format(", next try in {:.0f} s", std::ceil(wait(failure)));
        if (!failure.message.empty()) text += ": " + failure.message;
        return text;
    }

    Seconds ttl_;
    Seconds backoff_;
    Seconds max_backoff_;
    std::vector<const Failure*> worst_;  // by type: the recent failure that holds it back longest
    std::vector<Seconds> doubt_ends_;    // by type
};

}  // namespace

TRIMTAB_SCORER(Availability, "availability", "Ranks types that failed recently below the others, and backs off");
