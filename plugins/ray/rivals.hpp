// Whether another autoscaler is at work. The GCS keeps an autoscaler's last report for ever, so a report proves
// nothing: only a change does.
#pragma once

#include <set>

#include "gcs.pb.h"
#include "trimtab/cluster_model.hpp"

namespace trimtab::ray {

class RivalWatch {
public:
    /// Ray's autoscaler has stopped once it has been silent for `timeout`.
    explicit RivalWatch(Seconds timeout) : timeout_(timeout) {}

    /// Ray's autoscaler has announced itself, and may not have reported yet.
    void note_announcement(Seconds now) { unsure_until_ = std::max(unsure_until_, now + timeout_); }
    /// From autoscaler v2 or a Trimtab; all zeros if there is none.
    void note_report(const wire::Report& report, Seconds now);
    /// Autoscaler v1 keeps its status as JSON in the key-value store; empty if there is none.
    void note_v1_status(std::string status, Seconds now);
    /// To be called before sending it, since a call that fails may still have landed.
    void note_own_report(const wire::Report& report) { own_reads_.insert(report.read_count()); }

    /// As of the last `note_v1_status`, which should follow a `note_report`.
    Rival status() const;

private:
    void note_change(bool first_check, std::optional<Seconds> written_at, Seconds timeout, Seconds now);

    Seconds timeout_;
    Seconds checked_at_ = 0;
    Seconds unsure_until_ = 0;
    Seconds present_until_ = 0;
    /// No two reads of the state have the same count, so the one that a report answers tells who wrote it.
    std::set<std::int64_t> own_reads_;
    std::optional<std::pair<std::int64_t, std::int64_t>> last_report_;
    std::optional<std::string> last_status_;
};

}  // namespace trimtab::ray
