#include "plugins/ray/status_reply.hpp"

#include <absl/hash/hash.h>
#include <absl/strings/string_view.h>
#include <google/protobuf/io/coded_stream.h>

namespace trimtab::ray {
namespace {

struct WireField {
    int number = 0;
    /// With its tag.
    std::string_view whole;
    /// Of text or a message.
    std::string_view content;
    std::uint64_t integer = 0;
};

/// Gives whether `message` is well formed.
template <class Visit>
bool for_each_field(std::string_view message, const Visit& visit) {
    enum { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };
    google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(message.data()),
                                                 static_cast<int>(message.size()));
    for (std::size_t begin = 0; begin < message.size();) {
        const std::uint32_t tag = input.ReadTag();
        const std::uint32_t type = tag & 7U;
        WireField field{.number = static_cast<int>(tag >> 3U)};
        const bool has_integer = type == varint || type == delimited;
        if (field.number == 0 ||
            !(has_integer ? input.ReadVarint64(&field.integer) : type == fixed64 || type == fixed32))
            return false;
        const std::uint64_t size = type == delimited ? field.integer : type == fixed64 ? 8 : type == fixed32 ? 4 : 0;
        const auto content = static_cast<std::size_t>(input.CurrentPosition());
        if (size > message.size() - content) return false;
        input.Skip(static_cast<int>(size));
        field.whole = message.substr(begin, content + size - begin);
        if (type == delimited) field.content = message.substr(content, size);
        visit(field);
        begin = content + size;
    }
    return true;
}

template <class... Values>
std::uint64_t hash_of(const Values&... values) {
    return absl::HashOf(values...);
}

/// Whatever reads as a message is taken for one, down to `depth`.
std::uint64_t digest_of(const WireField& field, int depth) {
    std::uint64_t sum = 0;
    const bool nested =
        depth > 0 && !field.content.empty() &&
        for_each_field(field.content, [&](const WireField& part) { sum += digest_of(part, depth - 1); });
    return nested ? hash_of(field.number, sum) : hash_of(absl::string_view(field.whole.data(), field.whole.size()));
}

bool add_node(std::string_view bytes, StatusReply& reply) {
    // The first rises with every read, and the second only puts the node's phase into words.
    constexpr int version = 7;
    constexpr int activity = 12;
    NodeRecord& node = reply.nodes.emplace_back(NodeRecord{.bytes = bytes});
    const bool sound = for_each_field(bytes, [&](const WireField& field) {
        if (field.number == wire::Node::kIdFieldNumber) node.id = field.content;
        if (field.number == wire::Node::kIdleMsFieldNumber) {
            node.idle_ms = static_cast<std::int64_t>(field.integer);
        } else if (field.number != version && field.number != activity) {
            node.digest += digest_of(field, 0);
        }
    });
    node.digest = hash_of(node.digest, node.idle_ms > 0);
    reply.nodes_digest += node.digest;
    return sound;
}

bool add_state(std::string_view bytes, StatusReply& reply) {
    // A gang, an alternative, a bundle, a selector and a term.
    constexpr int deepest = 5;
    bool sound = true;
    std::string rest;
    const bool whole = for_each_field(bytes, [&](const WireField& field) {
        if (field.number == wire::State::kNodesFieldNumber) {
            sound &= add_node(field.content, reply);
            return;
        }
        rest += field.whole;
        if (field.number > wire::State::kNodesFieldNumber) reply.demand_digest += digest_of(field, deepest);
    });
    return whole && sound && reply.state.MergeFromString(rest);
}

}  // namespace

std::optional<StatusReply> StatusReply::read(std::string bytes) {
    StatusReply reply{.bytes = std::make_unique<const std::string>(std::move(bytes))};
    bool sound = true;
    const bool whole = for_each_field(*reply.bytes, [&](const WireField& field) {
        if (field.number == wire::StatusReply::kStateFieldNumber) sound &= add_state(field.content, reply);
        if (field.number == wire::StatusReply::kReportFieldNumber)
            sound &= reply.report.ParseFromArray(field.content.data(), static_cast<int>(field.content.size()));
    });
    return whole && sound ? std::optional(std::move(reply)) : std::nullopt;
}

}  // namespace trimtab::ray
