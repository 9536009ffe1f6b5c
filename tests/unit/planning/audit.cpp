#include "tests/unit/planning/audit.hpp"

#include <fmt/core.h>

#include "host/model/sizes.hpp"
#include "host/reconciling/checks.hpp"

namespace trimtab::test {
namespace {

using namespace host;
using Kind = WorkRef::Kind;

Resources size_of(const Rules& rules, const Snapshot& snapshot, const Launch& launch) {
    LearnedSizes sizes = snapshot.sizes;
    learn_sizes(rules, snapshot.nodes, sizes);
    const NodeType& type = rules.node_types[launch.type];
    Resources size = launch.leader ? type.leader_resources : Resources{};
    size.insert(real_size(type, sizes).begin(), real_size(type, sizes).end());
    return size;
}

/// The host as it will be once it has joined.
Node with_undeclared(const LearnedUndeclared& learned, Node host) {
    const auto shown = learned.find(host.type);
    if (host.joined() || shown == learned.end()) return host;
    for (const auto& resource : shown->second.resources) {
        if (host.total.insert(resource).second) host.available.insert(resource);
    }
    host.labels.insert(shown->second.labels.begin(), shown->second.labels.end());
    return host;
}

/// Tries every way to put the needs on devices.
bool fit_devices(std::vector<Amount> devices, std::vector<Amount> needs) {
    if (needs.empty()) return true;
    const Amount need = needs.back();
    needs.pop_back();
    std::set<Amount> tried;
    for (Amount& device : devices) {
        if (device < need || !tried.insert(device).second) continue;
        device -= need;
        if (fit_devices(devices, needs)) return true;
        device += need;
    }
    return false;
}

class Auditor {
public:
    Auditor(const Rules& rules, const Snapshot& snapshot, const Plan& plan)
        : rules_(rules), snapshot_(snapshot), plan_(plan) {
        for (const Termination& termination : plan.terminate) leaving_.insert(termination.node);
        check_hosts();
        check_accounts();
        check_launches();
        const std::string fault = fault_in(plan, rules, snapshot);
        require(fault.empty(), "the host refuses the plan", fault);
    }

    std::vector<std::string> faults;

private:
    void require(bool holds, std::string_view subject, std::string_view fault) {
        if (!holds) faults.push_back(fmt::format("{}: {}", subject, fault));
    }

    const Demand& row(WorkRef work) const {
        if (work.kind == Kind::gang) return snapshot_.gangs[work.index].bundles[work.bundle];
        if (work.kind == Kind::demand) return snapshot_.demand[work.index];
        return (work.kind == Kind::minimum ? snapshot_.minimum : snapshot_.headroom)[work.index];
    }

    void check_room(const Node& host, const Resources& room, const std::vector<Hold>& holds, bool minimum) {
        std::map<std::string, Sum> used;
        std::vector<Amount> gpu_needs;
        for (const Hold& hold : holds) {
            if ((hold.work.kind == Kind::minimum) != minimum) continue;
            for (const auto& [name, amount] : row(hold.work).request.resources) {
                used[name] += Sum{amount} * hold.count;
                if (name != "GPU" || amount == 0) continue;
                gpu_needs.insert(gpu_needs.end(), hold.count * std::max(amount / one, Amount{1}),
                                 std::min(amount, one));
            }
        }
        for (const auto& [name, amount] : used) {
            const Amount has = is_implicit(name) && !room.contains(name) ? one : amount_of(room, name);
            require(amount <= has, host.id, name + " is overcommitted");
        }
        std::vector<Amount> devices = minimum ? std::vector<Amount>{} : host.gpus_free;
        for (Amount left = devices.empty() ? amount_of(room, "GPU") : 0; left > 0; left -= one) {
            devices.push_back(std::min(left, one));
        }
        std::ranges::sort(gpu_needs);
        require(fit_devices(devices, gpu_needs), host.id, "the GPU needs do not fit its devices");
    }

    void check_host(const Node& host, const std::vector<Hold>& holds, std::int64_t copies) {
        check_room(host, host.available, holds, false);
        check_room(host, host.total, holds, true);
        std::map<std::uint32_t, std::int64_t> bundles;
        for (const Hold& hold : holds) {
            held_[hold.work] += hold.count * copies;
            const auto& selectors = row(hold.work).request.selectors;
            const auto matches = [&](const Selector& selector) { return selects(selector, host.labels); };
            require(selectors.empty() || std::ranges::any_of(selectors, matches), host.id, "its labels do not match");
            if (hold.work.kind == Kind::gang) bundles[hold.work.index] += hold.count;
        }
        for (const auto& [gang, count] : bundles) {
            gang_hosts_[gang] += copies;
            const Strategy strategy = snapshot_.gangs[gang].strategy;
            require(strategy != Strategy::strict_spread || count == 1, host.id, "it holds two spread bundles");
            require(strategy != Strategy::strict_pack || gang_hosts_[gang] == 1, host.id, "a packed gang is split");
        }
    }

    void check_hosts() {
        LearnedUndeclared learned = snapshot_.undeclared;
        learn_undeclared(rules_, snapshot_.nodes, learned);
        for (const Launch& launch : plan_.launch) {
            const NodeType& type = rules_.node_types[launch.type];
            const Resources size = size_of(rules_, snapshot_, launch);
            require(launch.count > 0, type.name, "an empty launch");
            const Node host{.id = type.name,
                            .type = type.name,
                            .state = Node::State::queued,
                            .total = size,
                            .available = size,
                            .labels = type.labels};
            check_host(with_undeclared(learned, host), launch.holds, launch.count);
            launched_[type.name] += launch.count;
            if (launch.leader) leaders_[type.name] += launch.count;
        }
        for (const Reuse& reuse : plan_.reuse) {
            const Node& node = snapshot_.nodes[reuse.node];
            require(!leaving_.contains(reuse.node) && node.state != Node::State::draining, node.id, "it is leaving");
            check_host(with_undeclared(learned, node), reuse.holds, 1);
        }
    }

    void check_accounts() {
        std::map<WorkRef, std::int64_t> unmet;
        for (const Unmet& entry : plan_.unmet) {
            unmet[entry.work] += entry.count;
            require(!entry.reason.empty(), "unmet work", "no reason is given");
        }
        const auto check_rows = [&](Kind kind, std::size_t rows) {
            for (WorkRef work{kind}; work.index < rows; ++work.index) {
                require(held_[work] + unmet[work] == row(work).count, "a row", "held and unmet do not add up");
            }
        };
        check_rows(Kind::demand, snapshot_.demand.size());
        check_rows(Kind::minimum, snapshot_.minimum.size());
        check_rows(Kind::headroom, snapshot_.headroom.size());
        for (std::uint32_t gang = 0; gang < snapshot_.gangs.size(); ++gang) {
            const bool served = !unmet.contains({Kind::gang, gang});
            for (WorkRef work{Kind::gang, gang}; work.bundle < snapshot_.gangs[gang].bundles.size(); ++work.bundle) {
                require(held_[work] == (served ? row(work).count : 0), "a gang", "it is served in part");
            }
        }
    }

    void check_launches() {
        double per_hour = 0;
        for (const Launch& launch : plan_.launch)
            per_hour += launch.price.value_or(0) * static_cast<double>(launch.count);
        require(std::abs(per_hour - plan_.cost_per_hour) <= 1e-9 * (1 + per_hour), "the plan", "its cost is wrong");
        for (const auto& [name, count] : launched_) {
            const NodeType& type = *rules_.find_type(name);
            require(type.hosts == 1 || leaders_[name] * type.hosts == count, name, "not one leader to a slice");
        }
    }

    const Rules& rules_;
    const Snapshot& snapshot_;
    const Plan& plan_;
    std::set<std::uint32_t> leaving_;
    std::map<WorkRef, std::int64_t> held_;
    std::map<std::uint32_t, std::int64_t> gang_hosts_;
    std::map<std::string, std::int64_t> launched_;
    std::map<std::string, std::int64_t> leaders_;
};

}  // namespace

std::vector<std::string> audit(const Rules& rules, const Snapshot& snapshot, const Plan& plan) {
    return Auditor(rules, snapshot, plan).faults;
}

}  // namespace trimtab::test
