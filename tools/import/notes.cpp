#include "tools/import/notes.hpp"

#include <fmt/core.h>

#include "host/base/nearest.hpp"
#include "host/base/table.hpp"

namespace trimtab::tools::importing {

void Notes::add(const Field& field, std::string_view message) {
    add(field.where(), field.item().line, message);
}

void Notes::add(std::string_view place, std::uint32_t line, std::string_view message) {
    constexpr std::size_t max_notes = 1000;
    if (notes_.size() == max_notes) {
        throw InputError(fmt::format("{}: more than {} settings cannot be carried over", place, max_notes));
    }
    notes_.emplace_back(line, printable(fmt::format("{}: {}", place, message)));
}

std::vector<std::string> Notes::lines() const {
    auto sorted = notes_;
    std::ranges::sort(sorted);
    std::vector<std::string> lines;
    for (const auto& [line, text] : sorted) {
        if (lines.empty() || lines.back() != text) lines.push_back(text);
    }
    return lines;
}

Section::Section(const std::optional<Field>& table, Notes& notes)
    : table_(TableReader(table.value_or(Field())).field()), notes_(notes) {}

std::optional<Field> Section::take(std::string_view key) {
    taken_.push_back(key);
    return TableReader(table_).find(key);
}

Field Section::require(std::string_view key) {
    taken_.push_back(key);
    return TableReader(table_).require(key);
}

void Section::skip(std::string_view key, std::string_view reason) {
    const auto field = take(key);
    if (field && !is_blank(*field)) notes_.add(*field, fmt::format("not carried over: {}", reason));
}

void Section::finish() const {
    for (const Field& entry : table_.entries()) {
        if (std::ranges::find(taken_, entry.key()) != taken_.end()) continue;
        notes_.add(entry, "not carried over: " + unknown_name("key", entry.key(), taken_));
    }
}

bool is_blank(const Field& field) {
    const Document::Item& item = field.item();
    if (item.kind == Value::Kind::integer || item.kind == Value::Kind::number) return false;
    return item.integer == 0 && item.text.empty() && item.items.empty();
}

}  // namespace trimtab::tools::importing
