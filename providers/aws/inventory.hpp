// Which instances are this provider's: listing them, and terminating them and no others.
#pragma once

#include <atomic>
#include <set>

#include "instances.hpp"

namespace trimtab::aws {

/// Any thread may use it.
class Inventory {
public:
    Inventory(const Context& context, Ec2& ec2);

    void configure(const std::vector<NodeType>& node_types);

    /// These have just been launched, so EC2 may deny for a while that they exist.
    void expect(const std::vector<Machine>& machines);

    /// Its alarm names the stopped workers that are kept, and left out.
    Result list(const Stop& stop);
    void terminate(const Texts& ids, const Stop& stop);

private:
    bool belongs(const Instance& instance) const;
    Texts missing_from(const std::map<std::string, Instance>& listed);
    std::set<std::string> interrupted_spot_ids(const Stop& stop);
    void terminate_own(const Texts& ids, const Stop& stop);

    Host host_;
    std::string cluster_;
    std::string name_;
    Ec2& ec2_;
    std::atomic<bool> warned_of_notices_ = false;

    std::mutex mutex_;
    std::set<std::string> type_names_;
    std::map<std::string, double> alive_at_;  // by id: when each was launched or last listed
};

}  // namespace trimtab::aws
