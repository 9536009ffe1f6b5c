#pragma once

#include "host/base/field.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools::importing {

/// What the user has to know about a conversion. A note names a place and never quotes its value, which may be secret.
class Notes {
public:
    void add(const Field& field, std::string_view message);
    void add(std::string_view place, std::uint32_t line, std::string_view message);

    /// In the order of the file.
    std::vector<std::string> lines() const;

private:
    std::vector<std::pair<std::uint32_t, std::string>> notes_;
};

/// A table of Ray's. Take each key that is dealt with, then call `finish`, so that none is dropped in silence.
class Section {
public:
    /// An absent table is an empty one.
    Section(const std::optional<Field>& table, Notes& notes);

    const Field& field() const { return table_; }

    /// Here and below, `key` must outlive the section. A null counts as absent.
    std::optional<Field> take(std::string_view key);
    Field require(std::string_view key);
    /// Notes why the key is not carried over, unless it is empty or false.
    void skip(std::string_view key, std::string_view reason);
    /// Notes every other key.
    void finish() const;

private:
    Field table_;
    Notes& notes_;
    std::vector<std::string_view> taken_;
};

/// Whether it is null, false, or empty text, list or table.
bool is_blank(const Field& field);

}  // namespace trimtab::tools::importing
