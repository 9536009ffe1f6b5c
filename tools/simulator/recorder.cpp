#include "tools/simulator/recorder.hpp"

#include <fmt/core.h>

#include "host/model/describe.hpp"
#include "tools/simulator/words.hpp"

namespace trimtab::tools {
namespace {

constexpr Seconds merge_window = 60;
/// As on EC2 and Compute Engine.
constexpr Seconds least_billed = 60;

/// For a cloud's message, which the timeline has on the line before.
std::string without(std::string text, std::string_view part) {
    if (const std::size_t found = text.rfind(part); found != std::string::npos) text.erase(found, part.size());
    return text;
}

/// A reason that differs only in its numbers, such as a countdown, is the same reason.
std::string gist(std::string reason) {
    std::erase_if(reason, [](char letter) { return letter >= '0' && letter <= '9'; });
    return reason;
}

}  // namespace

Recorder::Recorder(const EventQueue& event_queue, const Rules& rules, EventLog* log)
    : event_queue_(event_queue), log_(log) {
    for (const NodeType& type : rules.node_types) outcome_.types.push_back({.name = type.name, .price = type.price});
}

void Recorder::note(Moment::Kind kind, const std::string& subject, std::int64_t count, std::string detail) {
    if (!timeline_has_room()) return;
    // A launch's reason counts the tasks of one plan, so it cannot stand for a later one too.
    const Seconds window = kind == Moment::Kind::launch ? 0 : merge_window;
    std::vector<Moment>& timeline = outcome_.timeline;
    for (auto earlier = timeline.rbegin(); earlier != timeline.rend(); ++earlier) {
        if (earlier->kind != kind || event_queue_.elapsed() - earlier->time > window) break;
        if (earlier->subject != subject || earlier->detail != detail) continue;
        earlier->count += count;
        return;
    }
    outcome_.timeline_cut = timeline.size() == max_moments;
    if (timeline_has_room()) timeline.push_back({event_queue_.elapsed(), kind, subject, count, std::move(detail)});
}

void Recorder::note_skips(const std::vector<Explanation::Entry>& passed_over) {
    for (const Explanation::Entry& entry : passed_over) {
        const auto failed = just_failed_.extract(entry.subject);
        if (failed) note(Moment::Kind::skip, entry.subject, 1, without(entry.text, ": " + failed.mapped()));
    }
}

void Recorder::decided(const ScalingDecision& decision) {
    note_skips(decision.passed_over);
    for (const ScalingDecision::Row& row : decision.rows) {
        const TypeOutcome* type = account(row.type);
        if (decision.action == ScalingDecision::Action::replace) {
            note(Moment::Kind::replace, row.type, row.count, row.reason);
            removal_reasons_[row.type] = "replaced";
        } else if (decision.action == ScalingDecision::Action::remove) {
            removal_reasons_[row.type] = row.reason;
        } else if (type != nullptr) {
            launch_reasons_[row.type] =
                row.reason + (type->price ? fmt::format(", at {} an hour each", *type->price) : "");
        }
    }
}

void Recorder::planned(const Snapshot& snapshot, const Plan& plan) {
    if (!timeline_has_room()) return;
    note_skips(plan.explanation.passed_over);
    if (!plan.launch.empty() || snapshot.demand.empty()) just_failed_.clear();
    // Every type is frozen for a moment at the start, until its provider's first list.
    if (snapshot.frozen_types.empty()) note_unmet(snapshot, plan);
}

/// Only when a request first goes unmet for a reason, since every later plan says the same.
void Recorder::note_unmet(const Snapshot& snapshot, const Plan& plan) {
    decltype(unmet_) unmet;
    for (const Unmet& row : plan.unmet) {
        if (!row.work.is_real()) continue;
        const bool gang = row.work.kind == WorkRef::Kind::gang;
        const std::string subject = gang ? "gang" : describe(snapshot.demand[row.work.index].request);
        const auto& known_as = *unmet.emplace(subject, gist(row.reason)).first;
        if (!unmet_.contains(known_as)) note(Moment::Kind::unmet, subject, gang ? 1 : row.count, row.reason);
    }
    unmet_ = std::move(unmet);
}

void Recorder::launch_asked(const std::string& type, std::int64_t hosts) {
    note(Moment::Kind::launch, type, hosts, launch_reasons_[type]);
}

void Recorder::launch_fell_short(const std::string& type, std::int64_t missing, const Failure& failure) {
    if (TypeOutcome* known = account(type)) ++known->failed_launches;
    just_failed_[type] = failure.message;
    note(Moment::Kind::fail, type, missing, fmt::format("{}: {}", name_of(failure.kind), failure.message));
}

void Recorder::termination_asked(const std::string& machine_id) {
    const auto bill = bills_.find(machine_id);
    if (bill == bills_.end()) return;
    const std::string& type = outcome_.types[bill->second.type].name;
    note(Moment::Kind::terminate, type, 1, removal_reasons_[type]);
}

void Recorder::log_work(const std::string& workload, std::int64_t task, const std::string& machine_id,
                        std::optional<bool> done) {
    if (log_ == nullptr) return;
    Value keys = Value::table({{"workload", workload}, {"task", task}, {"machine", machine_id}});
    if (done) keys.set("done", *done);
    log_->add(event_queue_.elapsed(), done ? "stop" : "start", std::move(keys));
}

void Recorder::machine_up(const std::string& machine_id, const std::string& type) {
    TypeOutcome* known = account(type);
    if (known == nullptr) return;
    ++known->launches;
    if (log_ != nullptr)
        log_->add(event_queue_.elapsed(), "launch", Value::table({{"machine", machine_id}, {"type", type}}));
    bills_[machine_id] = {static_cast<std::size_t>(known - outcome_.types.data()), event_queue_.now()};
    outcome_.peak_workers = std::max(outcome_.peak_workers, machines());
}

void Recorder::machine_down(const std::string& machine_id) {
    const auto bill = bills_.extract(machine_id);
    if (!bill) return;
    charge(bill.mapped(), outcome_);
    if (log_ != nullptr) log_->add(event_queue_.elapsed(), "terminate", Value::table({{"machine", machine_id}}));
}

TypeOutcome* Recorder::account(std::string_view type) {
    const auto found = std::ranges::find(outcome_.types, type, &TypeOutcome::name);
    return found == outcome_.types.end() ? nullptr : &*found;
}

Sample Recorder::sample(Seconds time) const {
    Sample sample{.time = time,
                  .cost = outcome_.total(&TypeOutcome::cost),
                  .failed_launches = outcome_.total(&TypeOutcome::failed_launches)};
    for (const auto& [id, bill] : bills_) {
        ++sample.hosts[bill.type];
        sample.cost += outcome_.types[bill.type].price.value_or(0) * (event_queue_.start() + time - bill.since) / 3600;
    }
    return sample;
}

SimulationOutcome Recorder::outcome() const {
    SimulationOutcome outcome = outcome_;
    for (const auto& [id, bill] : bills_) charge(bill, outcome);
    outcome.duration = event_queue_.elapsed();
    outcome.final_workers = machines();
    return outcome;
}

void Recorder::charge(const Bill& bill, SimulationOutcome& outcome) const {
    outcome.types[bill.type].host_hours += std::max(event_queue_.now() - bill.since, least_billed) / 3600;
}

}  // namespace trimtab::tools
