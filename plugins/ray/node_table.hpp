// The cluster's nodes as members. Only those that have changed are decoded again.
#pragma once

#include <set>

#include "plugins/ray/status_reply.hpp"
#include "trimtab/cluster_model.hpp"

namespace trimtab::ray {

class NodeTable {
public:
    /// Throws Unavailable if a node cannot be decoded.
    void update(std::vector<NodeRecord> records);

    /// In order of id, and as they would be with no node cordoned. Of their work, they list only the bundles.
    /// The caller may add work, and set `state`, `idle` and the flags for cordons and actors, until the next update.
    std::vector<Member>& members() { return members_; }
    const std::vector<Member>& members() const { return members_; }
    /// The nodes that Ray shows as cordoned, and whether work could start there all the same.
    std::map<std::string, bool> cordoned() const;
    /// The live nodes with each dynamic label.
    std::map<std::string, std::set<std::string>> by_label() const;
    /// Whether a record was left out.
    bool lacks_an_id() const { return lacks_an_id_; }

private:
    struct Source {
        std::string id;
        std::uint64_t digest = 0;
        Member::State state = Member::State::running;
        bool idle = false;
        std::size_t bundles = 0;
        std::optional<bool> cordon_has_room;
        std::vector<std::string> labels;
    };

    void add(const NodeRecord& record);

    std::vector<Member> members_;
    /// In step with them.
    std::vector<Source> sources_;
    bool lacks_an_id_ = false;
};

}  // namespace trimtab::ray
