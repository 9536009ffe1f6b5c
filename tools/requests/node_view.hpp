// The cluster's nodes, as the loop last saw them, for other threads.
#pragma once

#include <atomic>
#include <condition_variable>

#include "host/base/latest.hpp"
#include "host/model/rules.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

using Sums = std::map<std::string, Sum, std::less<>>;

/// Of a node's resource; an implicit one is all there unless the node says otherwise.
Amount available_of(const Node& node, std::string_view resource);

struct NodeReport {
    Node node;
    /// Every rise in its use so far, added up, so that a reader who skips reports misses none.
    Sums taken;
};

struct NodeView {
    /// In order of id. A node that has not changed keeps its pointer.
    std::vector<std::shared_ptr<const NodeReport>> nodes;
    /// Changes when a node comes, goes, starts to drain or changes its size.
    std::uint64_t generation = 0;
};

/// Only the loop's thread may call what is not const. A view takes as much memory as the loop's own nodes, so that of a
/// large cluster is kept only from when it is first asked for.
class NodeViewSource {
public:
    /// The rules give nodes their types' labels.
    void set_rules(Rules rules);
    void update(const std::vector<Member>& members);
    void mark_stale();
    /// Whether a reader waits for an update.
    bool awaited() const;

    /// Null until the cluster has answered. The first reader of a large cluster waits for the next update.
    std::shared_ptr<const NodeView> latest() const;
    /// Whether the cluster answered the last time that it was asked.
    bool current() const { return current_; }

private:
    struct Entry {
        std::shared_ptr<const NodeReport> report;
        std::size_t own_labels = 0;
        std::uint64_t round = 0;  ///< in which it was last seen
    };

    bool drop_unless_asked_for(std::size_t nodes);
    void renew(Entry& entry, const Member& member);

    Rules rules_;
    bool rules_changed_ = true;
    std::map<std::string, Entry> entries_;
    std::uint64_t round_ = 0;
    std::uint64_t generation_ = 0;
    Latest<NodeView> latest_;
    std::atomic<bool> current_ = false;
    mutable std::mutex mutex_;  ///< for what follows
    mutable bool asked_ = false;
    bool dropped_ = false;
    mutable std::condition_variable updated_;
};

}  // namespace trimtab::tools
