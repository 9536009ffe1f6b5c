#pragma once

#include "pod.hpp"
#include "ray_cluster.hpp"

namespace trimtab::kuberay {

/// The operator replaces a dead pod at once, so a group whose pods cannot start would always seem about to take the
/// work that waits for it.
class CrashLoops {
public:
    /// Takes the pods of each list, and those of them that the host has terminated.
    void update(const Pods& pods, const Names& terminated, Seconds now);
    /// The host has terminated these since the last list, so they do not count as crashes.
    void note_terminated(const Names& names);
    /// For a pod that no launch asked for. Marks it as crash-looping if three lists, each within minutes of the last,
    /// have found a young pod of its group gone.
    void note_replacement(const Pod& pod);
    bool is_crash_looping(const std::string& pod) const { return crash_looping_.contains(pod); }

private:
    struct Streak {
        int losses = 0;
        Seconds latest = 0;
    };

    std::map<std::string, std::string> young_;  ///< each such pod's group
    std::map<std::string, Streak> streaks_;
    Names crash_looping_;
};

}  // namespace trimtab::kuberay
