#include "tools/traces/inference.hpp"

#include <fmt/core.h>

#include <queue>
#include <ranges>
#include <span>
#include <stdexcept>

namespace trimtab::tools {
namespace {

using Wait = DemandHistory::Wait;

/// For work that was never served, when none like it was either.
constexpr Seconds unknown_duration = 60;
/// Usage that no request explains is cut into at most this many tasks.
constexpr std::int64_t max_pieces = 1024;

/// One task's time on a node.
struct Run {
    const Resources* resources = nullptr;
    Seconds start = 0;
    Seconds end = 0;
    const Wait* wait = nullptr;  ///< null if it was never seen waiting
};

std::int64_t times_within(const Resources& need, const Resources& room) {
    std::int64_t times = unlimited;
    for (const auto& [name, amount] : need) times = std::min(times, amount_of(room, name) / amount);
    return std::max<std::int64_t>(times, 0);
}

void add(Resources& sum, const Resources& resources, std::int64_t times) {
    for (const auto& [name, amount] : resources) {
        sum[name] += amount * times;
        if (sum[name] == 0) sum.erase(name);
    }
}

Resources excess_of(Resources left, const Resources& right) {
    add(left, right, -1);
    std::erase_if(left, [](const auto& item) { return item.second < 0; });
    return left;
}

class Inference {
public:
    Inference(const DemandHistory& history, std::int64_t most_tasks)
        : history_(history), most_tasks_(most_tasks), slack_(2 * history.lag + 0.1) {
        for (const Request& request : history.requests) known_.push_back(intern(request.resources));
        for (const Wait& wait : history.waits) unexplained_.push_back(wait.unserved ? 0 : wait.count);
    }

    void add_to(Trace& trace) {
        for (const DemandHistory::Usage& usage : history_.usage) match_usage(usage);
        explain_turnover();
        for (const Run& run : runs_) durations_[run.resources].push_back(run.end - run.start);
        for (auto& [resources, durations] : durations_) std::ranges::sort(durations);
        emit(trace);
    }

private:
    struct Node {
        Resources held;                                            ///< the sum of its runs
        std::map<const Resources*, std::queue<std::size_t>> runs;  ///< of each shape, oldest first
    };

    const Resources* intern(const Resources& resources) { return &*shapes_.insert(resources).first; }

    void require_room(std::int64_t tasks) const {
        if (tasks > most_tasks_ - std::ssize(runs_)) {
            throw std::length_error(fmt::format("holds more than {} tasks", most_tasks_));
        }
    }

    /// Ends and starts runs until they add up to the node's usage exactly.
    void match_usage(const DemandHistory::Usage& usage) {
        Node& node = nodes_[usage.node];
        for (Resources fall; !(fall = excess_of(node.held, usage.used)).empty();) end_one(node, fall, usage.time);
        Resources rise = excess_of(usage.used, node.held);
        if (rise.empty()) return;
        const auto start = [&](const Resources& resources, std::int64_t count, const Wait* wait) {
            require_room(count);
            const Resources* shape = intern(resources);
            for (std::int64_t i = 0; i < count; ++i) {
                node.runs[shape].push(runs_.size());
                runs_.push_back({shape, usage.time, history_.end, wait});
            }
            add(node.held, resources, count);
            add(rise, resources, -count);
        };
        for (const std::size_t index : waits_ended_near(usage.time)) {
            const Wait& wait = history_.waits[index];
            const std::int64_t count = std::min(unexplained_[index], times_within(wait.request->resources, rise));
            unexplained_[index] -= count;
            if (count > 0) start(wait.request->resources, count, &wait);
        }
        while (!rise.empty()) {
            const auto [piece, count] = guess_tasks(rise);
            start(piece, count, nullptr);
        }
    }

    /// The oldest run that accounts for the whole fall, or else for a part of it, or else that overlaps it.
    void end_one(Node& node, const Resources& fall, Seconds time) {
        const auto mismatch = [&](const Resources& resources) {
            if (times_within(resources, fall) > 0)
                return resources == fall ? 0 : resources.size() == fall.size() ? 1 : 2;
            return std::ranges::any_of(resources, [&](const auto& item) { return fall.contains(item.first); }) ? 3 : 4;
        };
        const auto chosen = std::ranges::min_element(
            node.runs, {}, [&](const auto& shape) { return std::pair(mismatch(*shape.first), shape.second.front()); });
        auto& [resources, runs] = *chosen;
        runs_[runs.front()].end = time;
        add(node.held, *resources, -1);
        runs.pop();
        if (runs.empty()) node.runs.erase(chosen);
    }

    /// The waits that may have ended by starting at this time. Those that ask for more kinds of resource, and then for
    /// more of them, come first, since small requests could explain any rise.
    std::vector<std::size_t> waits_ended_near(Seconds time) const {
        const std::vector<Wait>& waits = history_.waits;
        std::vector<std::size_t> near;
        auto index =
            static_cast<std::size_t>(std::ranges::lower_bound(waits, time - slack_, {}, &Wait::left) - waits.begin());
        for (; index < waits.size() && waits[index].left <= time + slack_; ++index) {
            if (unexplained_[index] > 0) near.push_back(index);
        }
        std::ranges::stable_sort(near, std::greater{}, [&](std::size_t wait) {
            const Resources& resources = waits[wait].request->resources;
            return std::pair<std::size_t, const Resources&>(resources.size(), resources);
        });
        return near;
    }

    /// For work that never waited: the largest shape seen waiting that divides it, or else a task for each whole GPU,
    /// or else for each whole CPU. What rounding leaves is for another call.
    std::pair<Resources, std::int64_t> guess_tasks(const Resources& rise) const {
        std::pair<Resources, std::int64_t> best{{}, max_pieces + 1};
        for (const Resources* shape : known_) {
            const std::int64_t count = times_within(*shape, rise);
            if (count == 0 || count >= best.second) continue;
            Resources rest = rise;
            add(rest, *shape, -count);
            if (rest.empty()) best = {*shape, count};
        }
        if (!best.first.empty()) return best;
        const Amount units = amount_of(rise, rise.contains("GPU") ? "GPU" : "CPU");
        const std::int64_t count = std::clamp<std::int64_t>(units / one, 1, max_pieces);
        Resources piece = rise;
        for (auto& [name, amount] : piece) amount /= count;
        // Only a share of a single GPU can be asked for.
        if (amount_of(piece, "GPU") > one) piece["GPU"] -= piece["GPU"] % one;
        std::erase_if(piece, [](const auto& item) { return item.second == 0; });
        return {piece, count};
    }

    /// On a full node, a task takes the place of another without any change in usage. Only the queue shows it.
    void explain_turnover() {
        std::map<const Resources*, std::vector<std::size_t>> runs_of;
        for (std::size_t run = 0; run < runs_.size(); ++run) runs_of[runs_[run].resources].push_back(run);
        std::map<Resources, std::vector<std::size_t>> waits_of;
        for (std::size_t wait = 0; wait < unexplained_.size(); ++wait) {
            if (unexplained_[wait] > 0) waits_of[history_.waits[wait].request->resources].push_back(wait);
        }
        for (const auto& [resources, waits] : waits_of) split_runs(runs_of[intern(resources)], waits);
    }

    /// Each leaver takes over the rest of the oldest run of its shape. Both lists are in order of time.
    void split_runs(std::span<const std::size_t> runs, const std::vector<std::size_t>& waits) {
        using Entry = std::pair<Seconds, std::size_t>;
        std::priority_queue<Entry, std::vector<Entry>, std::greater<>> running;
        Seconds previous = 0;
        for (const std::size_t index : waits) {
            const Wait& wait = history_.waits[index];
            // They left at some time since the report before.
            const Seconds since = std::max({previous, wait.arrival, wait.left - history_.lag});
            const Seconds step = (wait.left - since) / static_cast<double>(unexplained_[index]);
            const auto time_of = [&](std::int64_t later) { return wait.left - step * static_cast<double>(later); };
            for (std::int64_t later = unexplained_[index] - 1; later >= 0; --later) {
                const Seconds time = time_of(later);
                for (; !runs.empty() && runs_[runs.front()].start <= time; runs = runs.subspan(1)) {
                    running.emplace(runs_[runs.front()].start, runs.front());
                }
                while (!running.empty() && runs_[running.top().second].end <= time) running.pop();
                if (running.empty() && (runs.empty() || runs_[runs.front()].start > wait.left)) break;
                if (running.empty()) {
                    // A queue may be 10^12 long, so those that left before the next run began are skipped at once.
                    const auto in_time = [&](std::int64_t other) {
                        return time_of(other) >= runs_[runs.front()].start;
                    };
                    const auto rest = std::views::iota(std::int64_t{0}, later + 1);
                    later = *std::ranges::partition_point(rest, in_time);
                    continue;
                }
                require_room(1);
                Run& replaced = runs_[running.top().second];
                running.pop();
                running.emplace(time, runs_.size());
                runs_.push_back({replaced.resources, time, std::exchange(replaced.end, time), &wait});
                --unexplained_[index];
            }
            previous = wait.left;
        }
    }

    Seconds typical_duration(const Resources& resources) {
        const std::vector<Seconds>& durations = durations_[intern(resources)];
        return durations.empty() ? unknown_duration : durations[durations.size() / 2];
    }

    void emit(Trace& trace) {
        std::vector<Seconds> bundle_time(history_.gangs.size());
        const auto note = [&](const Wait& wait, Seconds arrival, Seconds duration, std::int64_t count) {
            if (wait.gang) {
                bundle_time[*wait.gang] += duration * static_cast<double>(count);
            } else if (count > 0) {
                const Trace::Kind kind = wait.actors ? Trace::Kind::actor : Trace::Kind::task;
                trace.add(arrival, duration, {.kind = kind, .requests = {{*wait.request, 1}}}, count);
            }
        };
        std::ranges::stable_sort(runs_, {}, &Run::start);
        for (const Run& run : runs_) {
            if (run.wait != nullptr) {
                note(*run.wait, std::min(run.wait->arrival, run.start), run.end - run.start, 1);
            } else {
                trace.add(run.start, run.end - run.start, {.requests = {{Request{*run.resources}, 1}}});
            }
        }
        for (std::size_t index = 0; index < unexplained_.size(); ++index) {
            const Wait& wait = history_.waits[index];
            // What left the queue and never showed as usage was cancelled or very short.
            note(wait, wait.arrival, 0, unexplained_[index]);
            if (wait.unserved) note(wait, wait.arrival, typical_duration(wait.request->resources), wait.count);
        }
        for (std::size_t index = 0; index < bundle_time.size(); ++index) {
            const auto& [arrival, shape] = history_.gangs[index];
            double bundles = 0;
            for (const auto& [request, count] : shape.requests) bundles += static_cast<double>(count);
            trace.add(arrival, bundle_time[index] / bundles, shape);
        }
    }

    const DemandHistory& history_;
    std::int64_t most_tasks_;
    Seconds slack_;
    std::set<Resources> shapes_;
    std::vector<const Resources*> known_;    ///< the shapes that were seen waiting
    std::vector<std::int64_t> unexplained_;  ///< how many of each wait have no run
    std::map<std::size_t, Node> nodes_;
    std::vector<Run> runs_;
    std::map<const Resources*, std::vector<Seconds>> durations_;
};

}  // namespace

void infer_work(const DemandHistory& history, std::int64_t most_tasks, Trace& trace) {
    Inference(history, most_tasks).add_to(trace);
}

}  // namespace trimtab::tools
