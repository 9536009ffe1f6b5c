#include "plugins/ray/rivals.hpp"

#include "plugins/ray/json.hpp"

namespace trimtab::ray {
namespace {

/// A Trimtab reports every second.
constexpr Seconds trimtab_timeout = 3;
/// How far another machine's clock may be behind ours.
constexpr Seconds clock_tolerance = 30;

}  // namespace

void RivalWatch::note_report(const wire::Report& report, Seconds now) {
    const std::pair mark(report.version(), report.read_count());
    const auto previous = std::exchange(last_report_, mark);
    if (mark == previous || report.ByteSizeLong() == 0) return;
    if (own_reads_.contains(report.read_count())) {
        own_reads_.clear();
    } else if (report.trimtab_written_at() > 0) {
        note_change(!previous, report.trimtab_written_at(), trimtab_timeout, now);
    } else {
        note_change(!previous, std::nullopt, timeout_, now);
    }
}

void RivalWatch::note_v1_status(std::string status, Seconds now) {
    if (!status.empty() && status != last_status_)
        note_change(!last_status_, json_number(status, "time"), timeout_, now);
    last_status_ = std::move(status);
    checked_at_ = now;
}

void RivalWatch::note_change(bool first_check, std::optional<Seconds> written_at, Seconds timeout, Seconds now) {
    if (!first_check) {
        present_until_ = std::max(present_until_, now + timeout);
    } else if (!written_at || now - *written_at < timeout + clock_tolerance) {
        unsure_until_ = std::max(unsure_until_, now + timeout);
    }
}

Rival RivalWatch::status() const {
    if (checked_at_ < present_until_) return Rival::present;
    return checked_at_ < unsure_until_ ? Rival::unsure : Rival::none;
}

}  // namespace trimtab::ray
