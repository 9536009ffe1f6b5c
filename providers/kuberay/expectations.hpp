#pragma once

#include <deque>

#include "ray_cluster.hpp"
#include "trimtab/provider_model.hpp"

namespace trimtab::kuberay {

/// The pods that launches have promised and no list has shown yet, like a Kubernetes controller's expectations. As in
/// the host, any new pod of a group meets one. `replicas` cannot tell, since it also covers pods that the operator
/// makes unasked.
class Expectations {
public:
    const Launch* find(const std::string& key) const;
    /// Notes a launch, unless it is known already, with `open` of its pods still to come, in replicas of `hosts`.
    void add(const Launch& launch, std::int64_t open, std::int64_t hosts, Seconds now);

    std::int64_t open(const std::string& group) const;
    /// When the group's last expected pod came, or else when the wait began.
    Seconds stalled_since(const std::string& group) const { return open_.at(group).since; }
    Names groups() const;

    void note_created(const std::string& group, Seconds now);
    /// Gives, for each pod, a machine that is already ending. A list with those ends the host's wait for them.
    std::vector<Machine> withdraw(const std::string& group, std::int64_t pods, const Failure& why,
                                  std::string_view unique);

private:
    struct Open {
        std::int64_t pods = 0;
        std::int64_t hosts = 1;
        Seconds since = 0;
    };

    std::deque<Launch> launches_;  ///< more than the annotation holds, and safe from `kubectl replace`
    std::map<std::string, Open> open_;
};

}  // namespace trimtab::kuberay
