#include "plugins/ray/rivals.hpp"

#include "plugins/ray/json.hpp"

namespace trimtab::ray {
namespace {

/// A Trimtab reports every second.
constexpr Seconds trimtab_patience = 3;
/// How far another machine's clock may be behind ours.
constexpr Seconds clock_tolerance = 30;

}  // namespace

void RivalWatch::see_report(const wire::Report& report, Seconds now) {
    const std::pair mark(report.version(), report.read_count());
    const auto previous = std::exchange(last_report_, mark);
    if (mark == previous || report.ByteSizeLong() == 0) return;
    if (own_reads_.contains(report.read_count())) {
        own_reads_.clear();
    } else if (report.trimtab_written_at() > 0) {
        note(!previous, report.trimtab_written_at(), trimtab_patience, now);
    } else {
        note(!previous, std::nullopt, patience_, now);
    }
}

void RivalWatch::see_v1_status(std::string status, Seconds now) {
    if (!status.empty() && status != last_status_) note(!last_status_, json_number(status, "time"), patience_, now);
    last_status_ = std::move(status);
    looked_at_ = now;
}

void RivalWatch::note(bool first_look, std::optional<Seconds> written_at, Seconds patience, Seconds now) {
    if (!first_look) {
        present_until_ = std::max(present_until_, now + patience);
    } else if (!written_at || now - *written_at < patience + clock_tolerance) {
        unsure_until_ = std::max(unsure_until_, now + patience);
    }
}

Rival RivalWatch::verdict() const {
    if (looked_at_ < present_until_) return Rival::present;
    return looked_at_ < unsure_until_ ? Rival::unsure : Rival::none;
}

}  // namespace trimtab::ray
