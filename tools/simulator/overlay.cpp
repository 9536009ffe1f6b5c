#include "tools/simulator/overlay.hpp"

namespace trimtab::tools {
namespace {

using Item = Document::Item;

std::string_view plugin_of(const Item& table) {
    const auto found = std::ranges::find(table.items, "plugin", &Item::key);
    return found == table.items.end() ? std::string_view() : found->text;
}

bool merges(const Item& base, const Item& overrides) {
    if (base.kind != Value::Kind::table || overrides.kind != Value::Kind::table) return false;
    return plugin_of(overrides).empty() || plugin_of(base) == plugin_of(overrides);
}

void write_over(Item& base, const Item& overrides) {
    base.line = overrides.line;
    for (const Item& item : overrides.items) {
        const auto found = std::ranges::find(base.items, item.key, &Item::key);
        if (found == base.items.end()) {
            base.items.push_back(item);
        } else if (merges(*found, item)) {
            write_over(*found, item);
        } else {
            *found = item;
        }
    }
}

}  // namespace

Field overlaid(const Field& base, const Field& overrides) {
    Document merged{base.file(), base.item()};
    write_over(merged.root, TableReader(overrides).field().item());
    return Field(std::move(merged));
}

Field without_keys(const Field& table, std::initializer_list<std::string_view> keys) {
    Document rest{table.file(), table.item()};
    std::erase_if(rest.root.items, [&](const Item& item) { return std::ranges::find(keys, item.key) != keys.end(); });
    return Field(std::move(rest));
}

}  // namespace trimtab::tools
