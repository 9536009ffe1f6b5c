#include "plugins/ray/reading.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <cmath>
#include <limits>
#include <set>
#include <stdexcept>

namespace trimtab::ray {
namespace {

template <class Item>
using Repeated = google::protobuf::RepeatedPtrField<Item>;

constexpr std::string_view gang_label_prefix = "_PG_";
constexpr std::string_view bundle_infix = "_group_";
constexpr std::size_t gang_id_digits = 36;
/// A placement group's id ends with its job's.
constexpr std::size_t job_id_digits = 8;
/// Above any amount or count that Ray accepts, and low enough that two of them can be added.
constexpr std::int64_t max_value = (std::int64_t{1} << 62) - 1;

class Malformed : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Ray truncates to ten-thousandths. What it has already truncated must stay as it is, though 0.0003 * 10000 < 3.
Amount to_amount(const wire::Quantity& quantity) {
    if (std::isnan(quantity.amount())) throw Malformed("the amount of " + quantity.name() + " is not a number");
    const double scaled = std::max(quantity.amount(), 0.0) * one;
    if (scaled >= static_cast<double>(max_value)) return max_value;
    const double nearest = std::round(scaled);
    const bool exact = std::abs(scaled - nearest) <= 2 * std::numeric_limits<double>::epsilon() * scaled;
    return static_cast<Amount>(exact ? nearest : scaled);
}

Resources read_asked(const wire::Request& request) {
    Resources resources;
    for (const wire::Quantity& quantity : request.resources()) {
        if (quantity.amount() < 0) throw Malformed("the amount of " + quantity.name() + " is negative");
        if (const Amount amount = to_amount(quantity); amount > 0) resources[quantity.name()] = amount;
    }
    return resources;
}

template <class Item>
std::vector<Item> listed(const std::set<Item>& items) {
    return {items.begin(), items.end()};
}

Selector read_selector(const wire::Selector& selector) {
    std::set<Term> terms;
    for (const wire::Term& term : selector.terms()) {
        const bool negated = term.test() == wire::Term::NOT_IN;
        if (!negated && term.test() != wire::Term::IN) throw Malformed("the test on " + term.key() + " is unknown");
        terms.insert({term.key(), listed<std::string>({term.values().begin(), term.values().end()}), negated});
    }
    return listed(terms);
}

Request read_request(const wire::Request& request) {
    Request result{.resources = read_asked(request)};
    // An empty selector takes any node, which Trimtab says by having none.
    if (!request.selectors().empty() && request.selectors(0).terms().empty()) return result;
    for (const wire::Selector& selector : request.selectors()) result.selectors.push_back(read_selector(selector));
    return result;
}

/// Merges equal requests and sorts them.
class RequestCounts {
public:
    void add(Request request, std::int64_t count) {
        if (count < 0) throw Malformed("its count is negative");
        if (count == 0 || request == Request{}) return;
        std::int64_t& sum = counts_[std::move(request)];
        sum = std::min(sum + std::min(count, max_value), max_value);
    }

    std::vector<Demand> rows() const {
        std::vector<Demand> rows;
        rows.reserve(counts_.size());
        for (const auto& [request, count] : counts_) rows.push_back({request, count});
        return rows;
    }

private:
    std::map<Request, std::int64_t> counts_;
};

void read_capacity(const wire::Node& node, Member& member) {
    for (const wire::Quantity& quantity : node.total()) {
        if (quantity.amount() > 0 && !is_bundle_resource(quantity.name())) {
            member.total[quantity.name()] = to_amount(quantity);
        }
    }
    for (const wire::Quantity& quantity : node.available()) {
        if (is_implicit(quantity.name())) member.total.emplace(quantity.name(), one);
        const Amount total = amount_of(member.total, quantity.name());
        if (quantity.amount() > 0 && total > 0)
            member.available[quantity.name()] = std::min(to_amount(quantity), total);
    }
}

/// Each placed bundle gives its node resources of the form `NAME_group_INDEX_ID`.
std::vector<RunningWork> read_bundles(const wire::Node& node) {
    std::map<std::string, Resources> by_id;
    for (const wire::Quantity& quantity : node.total()) {
        const std::string& name = quantity.name();
        if (!(quantity.amount() > 0) || !is_bundle_resource(name)) continue;
        const std::size_t infix = name.rfind(bundle_infix);
        const std::string id = name.substr(infix + bundle_infix.size());
        if (id.size() > gang_id_digits && name.substr(0, infix) != "bundle")
            by_id[id][name.substr(0, infix)] = to_amount(quantity);
    }
    std::vector<RunningWork> bundles;
    bundles.reserve(by_id.size());
    for (auto& [id, resources] : by_id) {
        bundles.push_back({.kind = RunningWork::Kind::bundle,
                           .id = id,
                           .name = "bundle",
                           .job = id.substr(id.size() - job_id_digits),
                           .demand = {{std::move(resources)}}});
    }
    return bundles;
}

Strategy read_strategy(std::string_view summary) {
    summary = summary.substr(0, summary.find('|'));
    if (summary.ends_with(":PACK")) return Strategy::pack;
    if (summary.ends_with(":SPREAD")) return Strategy::spread;
    if (summary.ends_with(":STRICT_PACK")) return Strategy::strict_pack;
    if (summary.ends_with(":STRICT_SPREAD")) return Strategy::strict_spread;
    throw Malformed("its strategy is unknown");
}

GangOption read_option(const Repeated<wire::Request>& asked, const wire::Locality& locality) {
    RequestCounts bundles;
    for (wire::Request bundle : asked) {
        if (bundle.selectors().empty()) bundle.add_selectors();
        for (wire::Selector& selector : *bundle.mutable_selectors()) selector.MergeFrom(locality.selector());
        bundles.add(read_request(bundle), 1);
    }
    return {bundles.rows(), locality.domain().label()};
}

std::vector<GangOption> read_options(const wire::Gang& gang) {
    if (gang.alternatives().empty()) return {read_option(gang.bundles_without_selectors(), {})};
    std::vector<GangOption> options;
    for (const wire::Bundles& each : gang.alternatives())
        options.push_back(read_option(each.bundles(), each.locality()));
    return options;
}

class Reader {
public:
    Reader(const wire::State& state, const NodeTable& nodes, bool without_node_copies) : nodes_(nodes) {
        observation_.session_name = state.session_name();
        if (nodes.lacks_an_id()) problems_.emplace_back("ignoring a node: it has no id");
        read_demand(state);
        read_gangs(state);
        read_minimum(state, without_node_copies);
    }

    ParsedState take() { return {std::move(observation_), std::move(problems_), std::move(gang_options_)}; }

private:
    template <class Record, class Read>
    void each(const Repeated<Record>& records, const std::string& what, const Read& read) {
        for (const Record& record : records) {
            try {
                read(record);
            } catch (const Malformed& malformed) {
                problems_.push_back("ignoring " + what + ": " + malformed.what());
            }
        }
    }

    void read_demand(const wire::State& state) {
        RequestCounts demand;
        each(state.demand(), "a request", [&](const wire::Demand& row) {
            // Work inside a placement group needs no node: the group itself asks for them.
            const auto in_gang = [](const wire::Quantity& quantity) { return is_bundle_resource(quantity.name()); };
            if (std::ranges::any_of(row.request().resources(), in_gang)) return;
            demand.add(read_request(row.request()), row.count());
        });
        observation_.demand = demand.rows();
    }

    void read_gangs(const wire::State& state) {
        if (state.gangs().empty()) return;
        auto nodes_by_label = nodes_.by_label();
        std::map<std::string, Gang> by_id;
        each(state.gangs(), "a placement group", [&](const wire::Gang& record) {
            std::vector<GangOption> options = read_options(record);
            Gang gang{.id = id_of(record), .strategy = read_strategy(record.summary()), .bundles = options[0].bundles};
            if (options.size() > 1 || !options[0].domain_label.empty()) gang_options_[gang.id] = std::move(options);
            gang.placed_on = listed(nodes_by_label[std::string(gang_label_prefix) + gang.id]);
            if (!gang.bundles.empty()) by_id[id_of(record)] = std::move(gang);
        });
        for (auto& [id, gang] : by_id) observation_.gangs.push_back(std::move(gang));
    }

    /// No node type declares an object store, and no new node can stand in for a named one that has gone.
    void read_minimum(const wire::State& state, bool without_node_copies) {
        std::optional<std::set<std::string_view>> live;
        const auto gone = [&](const auto& asked) {
            return names_a_node(asked.first) && !(live ? *live : live.emplace(live_node_names())).contains(asked.first);
        };
        RequestCounts minimum;
        for (const wire::Minimum& record : state.minimums()) {
            each(record.rows(), "a bundle of request_resources()", [&](const wire::Demand& row) {
                if (without_node_copies && is_node_copy(row.request())) return;
                Request request = read_request(row.request());
                request.resources.erase("object_store_memory");
                std::erase_if(request.resources, [](const auto& asked) { return is_bundle_resource(asked.first); });
                if (std::ranges::none_of(request.resources, gone)) minimum.add(std::move(request), row.count());
            });
        }
        observation_.minimum = minimum.rows();
    }

    std::set<std::string_view> live_node_names() const {
        std::set<std::string_view> names;
        for (const Member& member : nodes_.members()) {
            for (const auto& [name, amount] : member.total) {
                if (member.state == Member::State::running && names_a_node(name)) names.insert(name);
            }
        }
        return names;
    }

    const NodeTable& nodes_;
    Observation observation_;
    std::vector<std::string> problems_;
    std::map<std::string, std::vector<GangOption>> gang_options_;
};

}  // namespace

Member read_member(const wire::Node& node) {
    Member member{.id = absl::BytesToHexString(node.id()),
                  .machine_id = node.machine_id(),
                  .node_type = node.node_type(),
                  .address = node.address()};
    if (node.phase() == wire::Node::DEAD) member.state = Member::State::dead;
    if (node.phase() == wire::Node::DRAINING) member.state = Member::State::draining;
    read_capacity(node, member);
    member.head = member.total.contains("node:__internal_head__");
    for (const wire::Pair& label : node.labels()) member.labels[label.key()] = label.value();

    // A placed bundle gets its label at once, but shows as usage only after the next load report.
    const auto is_gang_label = [](const wire::Pair& mark) { return mark.key().starts_with(gang_label_prefix); };
    member.holds_bundle =
        member.state != Member::State::dead && std::ranges::any_of(node.dynamic_labels(), is_gang_label);
    if (member.holds_bundle) member.work = read_bundles(node);
    if (member.holds_bundle && member.work.empty())
        member.work = {{.kind = RunningWork::Kind::bundle, .name = "bundle"}};
    if (node.phase() == wire::Node::IDLE && !member.holds_bundle) {
        member.idle = std::max(static_cast<Seconds>(node.idle_ms()) / 1000, 0.0);
    }
    return member;
}

ParsedState read_state(const wire::State& state, const NodeTable& nodes, bool without_node_copies) {
    return Reader(state, nodes, without_node_copies).take();
}

bool is_node_copy(const wire::Request& request) {
    const auto names = [&](std::string_view name) {
        return std::ranges::any_of(request.resources(),
                                   [&](const wire::Quantity& asked) { return asked.name() == name; });
    };
    const bool whole = request.resources_size() == 3 && names("CPU") && names("GPU");
    return names("memory") && (whole || names("object_store_memory"));
}

std::optional<Resources> resources_of(const wire::Request& request) {
    try {
        return read_asked(request);
    } catch (const Malformed&) {
        return std::nullopt;
    }
}

std::optional<Request> request_of(const wire::Request& request) {
    try {
        return read_request(request);
    } catch (const Malformed&) {
        return std::nullopt;
    }
}

std::string id_of(const wire::Gang& gang) {
    return gang.summary().substr(0, gang.summary().find(':'));
}

bool is_bundle_resource(std::string_view resource) {
    const std::string_view last_word = resource.substr(resource.rfind('_') + 1);
    return last_word.size() == gang_id_digits && resource.find(bundle_infix) != std::string_view::npos &&
           std::ranges::all_of(last_word, absl::ascii_isxdigit);
}

const Member* member_with(const std::string& id, const std::vector<Member>& members) {
    const auto found = std::ranges::lower_bound(members, id, {}, &Member::id);
    return found != members.end() && found->id == id ? &*found : nullptr;
}

bool has_room(const Member& node, const Request& request) {
    const auto is_free = [&](const auto& need) { return need.second <= amount_of(node.available, need.first); };
    return node.state == Member::State::running && std::ranges::all_of(request.resources, is_free) &&
           (request.selectors.empty() || selects(request.selectors[0], node.labels));
}

bool names_a_node(std::string_view resource) {
    return resource.starts_with("node:") && !is_implicit(resource);
}

}  // namespace trimtab::ray
