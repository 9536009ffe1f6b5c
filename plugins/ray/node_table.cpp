#include "plugins/ray/node_table.hpp"

#include "plugins/ray/cordons.hpp"
#include "plugins/ray/reading.hpp"

namespace trimtab::ray {

void NodeTable::add(const NodeRecord& record) {
    wire::Node node;
    if (!node.ParseFromArray(record.bytes.data(), static_cast<int>(record.bytes.size())))
        throw Unavailable("the GCS shows a node that cannot be decoded");
    const std::optional<bool> cordon_has_room = take_off_cordon(node);
    const Member& member = members_.emplace_back(read_member(node));
    Source& source = sources_.emplace_back(
        Source{node.id(), record.digest, member.state, member.idle > 0, member.work.size(), cordon_has_room});
    if (member.state == Member::State::dead) return;
    for (const wire::Pair& label : node.dynamic_labels()) source.labels.push_back(label.key());
}

void NodeTable::update(std::vector<NodeRecord> records) {
    lacks_an_id_ = std::erase_if(records, [](const NodeRecord& record) { return record.id.empty(); }) > 0;
    std::ranges::sort(records, {}, &NodeRecord::id);
    std::vector<Member> members = std::exchange(members_, {});
    std::vector<Source> sources = std::exchange(sources_, {});
    members_.reserve(records.size());
    sources_.reserve(records.size());
    std::size_t next = 0;
    for (const NodeRecord& record : records) {
        while (next < sources.size() && sources[next].id < record.id) ++next;
        if (next == sources.size() || sources[next].id != record.id || sources[next].digest != record.digest) {
            add(record);
            continue;
        }
        Member& member = members_.emplace_back(std::move(members[next]));
        const Source& source = sources_.emplace_back(std::move(sources[next++]));
        member.state = source.state;
        member.idle = source.idle ? static_cast<Seconds>(record.idle_ms) / 1000 : 0;
        member.cordoned = member.can_cordon = member.holds_actor = false;
        member.work.resize(source.bundles);
    }
}

std::map<std::string, bool> NodeTable::cordoned() const {
    std::map<std::string, bool> nodes;
    for (std::size_t index = 0; index < sources_.size(); ++index) {
        if (const std::optional<bool> has_room = sources_[index].cordon_has_room) nodes[members_[index].id] = *has_room;
    }
    return nodes;
}

std::map<std::string, std::set<std::string>> NodeTable::by_label() const {
    std::map<std::string, std::set<std::string>> nodes;
    for (std::size_t index = 0; index < sources_.size(); ++index) {
        for (const std::string& label : sources_[index].labels) nodes[label].insert(members_[index].id);
    }
    return nodes;
}

}  // namespace trimtab::ray
