// Whether another autoscaler is at work. The GCS keeps an autoscaler's last report for ever, so a report proves
// nothing: only a change does.
#pragma once

#include <set>

#include "gcs.pb.h"
#include "trimtab/cluster_model.hpp"

namespace trimtab::ray {

class RivalWatch {
public:
    /// Ray's autoscaler has stopped once it has been silent for `patience`.
    explicit RivalWatch(Seconds patience) : patience_(patience) {}

    /// Ray's autoscaler has announced itself, and may not have reported yet.
    void suspect(Seconds now) { unsure_until_ = std::max(unsure_until_, now + patience_); }
    /// From autoscaler v2 or a Trimtab; all zeros if there is none.
    void see_report(const wire::Report& report, Seconds now);
    /// Autoscaler v1 keeps its status as JSON in the key-value store; empty if there is none.
    void see_v1_status(std::string status, Seconds now);
    /// To be called before sending it, since a call that fails may still have landed.
    void own(const wire::Report& report) { own_reads_.insert(report.read_count()); }

    /// As of the last look at the v1 status, which is to follow one at the report.
    Rival verdict() const;

private:
    void note(bool first_look, std::optional<Seconds> written_at, Seconds patience, Seconds now);

    Seconds patience_;
    Seconds looked_at_ = 0;
    Seconds unsure_until_ = 0;
    Seconds present_until_ = 0;
    /// No two reads of the state have the same count, so the one that a report answers tells who wrote it.
    std::set<std::int64_t> own_reads_;
    std::optional<std::pair<std::int64_t, std::int64_t>> last_report_;
    std::optional<std::string> last_status_;
};

}  // namespace trimtab::ray
