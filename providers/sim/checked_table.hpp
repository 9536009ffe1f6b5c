#pragma once

#include <cmath>

#include "trimtab/plugin.hpp"

namespace trimtab::sim {

/// A table inside the settings, which the host leaves to the plugin to check. Throws Invalid with the key at fault.
class CheckedTable {
public:
    /// The table must outlive this.
    CheckedTable(const Value& table, std::string path, std::initializer_list<std::string_view> keys)
        : table_(table), path_(std::move(path)) {
        if (table.present() && table.kind() != Value::Kind::table) throw Invalid(path_, "expected a table");
        for (const std::string& key : table.keys()) {
            if (std::ranges::find(keys, key) != keys.end()) continue;
            std::string message = "unknown key \"" + key + "\"; the keys here are";
            for (const std::string_view valid : keys) message.append(valid == *keys.begin() ? " " : ", ").append(valid);
            fail(key, message);
        }
    }

    [[noreturn]] void fail(const std::string& key, const std::string& message) const {
        throw Invalid(path_ + "." + key, message);
    }

    double number(const std::string& key, double fallback) const {
        const Value& value = table_[key];
        if (!value.present()) return fallback;
        const bool numeric = value.kind() == Value::Kind::integer || value.kind() == Value::Kind::number;
        if (!numeric || !std::isfinite(value.number()) || value.number() < 0)
            fail(key, "expected a number, at least 0");
        return value.number();
    }

    std::int64_t count(const std::string& key, std::int64_t fallback) const {
        const Value& value = table_[key];
        if (!value.present()) return fallback;
        if (value.kind() != Value::Kind::integer || value.integer() < 0)
            fail(key, "expected a whole number, at least 0");
        return value.integer();
    }

    std::string text(const std::string& key, const std::string& fallback) const {
        const Value& value = table_[key];
        if (!value.present()) return fallback;
        if (value.kind() != Value::Kind::text) fail(key, "expected text");
        return value.text();
    }

    std::vector<std::string> texts(const std::string& key) const {
        const Value& value = table_[key];
        if (value.present() && value.kind() != Value::Kind::list) fail(key, "expected a list of text");
        std::vector<std::string> texts;
        for (const Value& item : value.items()) {
            if (item.kind() != Value::Kind::text) fail(key, "expected a list of text");
            texts.push_back(item.text());
        }
        return texts;
    }

private:
    const Value& table_;
    std::string path_;
};

}  // namespace trimtab::sim
