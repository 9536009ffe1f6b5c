#include "host/config/truncation.hpp"

#include <fmt/core.h>

namespace trimtab::host {
namespace {

using Item = Document::Item;

struct Key {
    std::string path;
    std::uint32_t line = 0;
};

bool is_all_on(std::uint32_t line, const Item& item) {
    return item.line == line &&
           std::ranges::all_of(item.items, [&](const Item& inner) { return is_all_on(line, inner); });
}

void add_keys(const Item& item, const std::string& path, std::vector<Key>& keys) {
    const bool list = item.kind == Value::Kind::list;
    const bool has_keys = !item.items.empty() && (!list || item.items.front().kind == Value::Kind::table);
    // What is written on one line cannot be cut in two and stay valid.
    if (!has_keys || is_all_on(item.line, item)) return keys.push_back({path, item.line});
    for (std::size_t index = 0; index < item.items.size(); ++index) {
        const Item& inner = item.items[index];
        add_keys(inner, list ? fmt::format("{}[{}]", path, index) : path + "." + inner.key, keys);
    }
}

/// Those that bear on which machines there are, in the file's order.
std::vector<Key> keys_of(const Config& config) {
    const std::set<std::string_view> harmless{"api", "log", "metrics", "plugin_dirs", "policy", "scorers"};
    std::vector<Key> keys;
    for (const Item& item : config.source.item().items) {
        if (!harmless.contains(item.key)) add_keys(item, item.key, keys);
    }
    std::ranges::stable_sort(keys, {}, &Key::line);
    return keys;
}

bool holds(const std::vector<Key>& keys, const Key& key) {
    return std::ranges::find(keys, key.path, &Key::path) != keys.end();
}

}  // namespace

std::optional<std::string> lost_ending(const Config& before, const Config& config) {
    const std::vector<Key> old_keys = keys_of(before);
    const std::vector<Key> keys = keys_of(config);
    const bool new_ending = keys.size() >= old_keys.size() && !holds(old_keys, keys.back());
    if (new_ending || holds(keys, old_keys.back())) return std::nullopt;
    return old_keys.back().path;
}

bool asks_for_less(const Config& before, const Config& config) {
    const Rules& rules = config.rules;
    const auto lowered = [&](const NodeType& old) {
        const NodeType* type = rules.find_type(old.name);
        return type == nullptr || type->min_workers < old.min_workers || type->max_workers < old.max_workers ||
               rules.idle_timeout_of(type) < before.rules.idle_timeout_of(&old);
    };
    return rules.max_workers < before.rules.max_workers ||
           rules.idle_timeout_of(nullptr) < before.rules.idle_timeout_of(nullptr) ||
           (before.rules.idle_timeout && !rules.idle_timeout) ||
           !std::ranges::equal(config.strategies, before.strategies, {}, &PluginChoice::settings,
                               &PluginChoice::settings) ||
           rules.headroom != before.rules.headroom || config.reconciler != before.reconciler ||
           std::ranges::any_of(before.rules.node_types, lowered);
}

}  // namespace trimtab::host
