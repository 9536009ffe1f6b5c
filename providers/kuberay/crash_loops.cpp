#include "crash_loops.hpp"

#include <utility>

namespace trimtab::kuberay {

void CrashLoops::update(const Pods& pods, const Names& terminated, Seconds now) {
    constexpr Seconds young_age = 300;
    std::erase_if(crash_looping_, [&](const std::string& name) { return !pods.contains(name); });
    Names groups_with_losses;
    for (const auto& [name, group] : std::exchange(young_, {})) {
        if (!pods.contains(name)) groups_with_losses.insert(group);
    }
    std::erase_if(streaks_, [&](const auto& streak) { return now - streak.second.latest >= young_age; });
    for (const std::string& group : groups_with_losses) streaks_[group] = {streaks_[group].losses + 1, now};
    for (const auto& [name, pod] : pods) {
        if (now - pod.created < young_age && !terminated.contains(name)) young_[name] = pod.group;
    }
}

void CrashLoops::note_terminated(const Names& names) {
    for (const std::string& name : names) young_.erase(name);
}

void CrashLoops::note_replacement(const Pod& pod) {
    const auto found = streaks_.find(pod.group);
    if (found != streaks_.end() && found->second.losses >= 3) crash_looping_.insert(pod.name);
}

}  // namespace trimtab::kuberay
