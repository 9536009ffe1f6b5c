#pragma once

#include <memory>

#include "host/daemon/addon.hpp"
#include "host/reconciling/notices.hpp"
#include "tools/shadow/accounts.hpp"
#include "tools/shadow/work_mirror.hpp"
#include "trimtab/cluster.hpp"
#include "trimtab/provider.hpp"

namespace trimtab::tools {

/// The cluster as it would be if Trimtab were in charge: the real work, on an imagined fleet. A loop that runs against
/// this and its stand-ins passes nothing on but questions.
class Shadow final : public Addon, public Cluster {
public:
    /// `rules` gives those in force, and is first called by `observe`.
    Shadow(Cluster& real, std::function<const Rules&()> rules, std::function<Seconds()> now);

    Cluster* cluster() override { return this; }
    StatusSections status_sections() override {
        return {{"shadow", [this] { return accounts_.status(); }}};
    }
    void stopping() override { accounts_.log_summary(); }
    /// Launches imagined machines. All that `real` is ever asked for is a list with no join address, and that only if
    /// it supplies node types. It must not outlive the shadow.
    std::shared_ptr<Provider> wrap(const std::string& name, std::shared_ptr<Provider> real) override;

    Observation observe(Seconds timeout) override;
    void drain(const Drain& drain) override { replies_.push_back(fleet_.drain(drain)); }
    NodeType predict(NodeType node_type) override { return real_.predict(std::move(node_type)); }

private:
    class StandIn;

    Observation observe_real(Seconds timeout);
    void begin(std::vector<Member> workers, Seconds now);
    void count_real(const std::vector<Member>& workers);

    Cluster& real_;
    std::function<const Rules&()> rules_;
    std::function<Seconds()> now_;
    ImaginedFleet fleet_;
    WorkMirror mirror_{fleet_};
    Accounts accounts_;
    Notices notices_;
    std::vector<DrainReply> replies_;
    int awaiting_types_ = 0;  ///< stand-ins
    bool begun_ = false;
    std::set<std::string> real_ids_;
    Accounts::Side actual_;
};

}  // namespace trimtab::tools
