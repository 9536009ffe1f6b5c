#include "crash_loops.hpp"

#include <utility>

namespace trimtab::kuberay {

void CrashLoops::update(const Pods& pods, const Names& dismissed, Seconds now) {
    constexpr Seconds youth = 300;
    std::erase_if(condemned_, [&](const std::string& name) { return !pods.contains(name); });
    Names bereaved;
    for (const auto& [name, group] : std::exchange(young_, {})) {
        if (!pods.contains(name)) bereaved.insert(group);
    }
    std::erase_if(streaks_, [&](const auto& streak) { return now - streak.second.latest >= youth; });
    for (const std::string& group : bereaved) streaks_[group] = {streaks_[group].losses + 1, now};
    for (const auto& [name, pod] : pods) {
        if (now - pod.created < youth && !dismissed.contains(name)) young_[name] = pod.group;
    }
}

void CrashLoops::excuse(const Names& names) {
    for (const std::string& name : names) young_.erase(name);
}

void CrashLoops::note_unasked(const Pod& pod) {
    const auto found = streaks_.find(pod.group);
    if (found != streaks_.end() && found->second.losses >= 3) condemned_.insert(pod.name);
}

}  // namespace trimtab::kuberay
