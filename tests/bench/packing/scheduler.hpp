#pragma once

#include <functional>
#include <memory>

#include "planner/placement/placer.hpp"
#include "tests/bench/packing/trace.hpp"

namespace trimtab::packing {

/// Places pods on machines, whose order breaks ties.
class Scheduler : public detail::Interface {
public:
    virtual planner::Decision place(const Pod& pod) = 0;
    virtual void release(const Pod& pod, const planner::Decision& decision) = 0;
};

using MakeScheduler = std::function<std::unique_ptr<Scheduler>(const std::vector<Machine>&, std::uint64_t seed)>;

/// One of Trimtab's policies with its default settings, loaded and called as the program does it.
MakeScheduler policy_scheduler(const std::string& name);

}  // namespace trimtab::packing
