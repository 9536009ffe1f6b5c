// The add-on that keeps the accounts, and serves them.
#pragma once

#include "host/daemon/addon.hpp"
#include "tools/cost/meter.hpp"
#include "tools/cost/savings.hpp"

namespace trimtab::tools {

/// No failure of its file stops the daemon.
class Accountant final : public Addon {
public:
    using Clocks = std::function<ClockReading()>;

    Accountant(const std::filesystem::path& state_dir, Metrics& metrics, Clocks clocks = read_clocks);

    Routes routes(const StatusSections& sections) override;
    void ticked(const ControlLoop& loop, Planner& planner, Seconds began) override;
    void checked(const ControlLoop& loop, Planner& planner, Seconds began) override;
    void decided(const ScalingDecision& decision) override;
    void stopping() override;

    /// After each tick of a loop that is no daemon's, and whose process holds the state directory.
    void record(const ControlLoop& loop, Seconds now);

private:
    struct Books {
        CostStore store;
        Meter meter;
        SavingsEstimator savings;
    };

    Reply answer(const HttpRequest& request);
    // These need the mutex.
    void observe(const ControlLoop& loop, Books& books, Seconds now);
    void save();
    void publish();

    const std::filesystem::path file_;
    Metrics& metrics_;
    const Clocks clocks_;

    // The loop's thread alone uses these.
    bool ticked_ = false;  ///< since the last observation
    Seconds observe_at_ = 0;
    Seconds save_at_ = 0;

    std::mutex mutex_;
    std::optional<Books> books_;  ///< nothing until the file has been opened
    SpendingByName totals_;       ///< by type, as saved
    std::string failure_;         ///< of the latest attempt to open or save
};

}  // namespace trimtab::tools
