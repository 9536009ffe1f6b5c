#include "tools/import/yaml_scalar.hpp"

#include <array>
#include <charconv>
#include <regex>

namespace trimtab::tools::importing {
namespace {

using Item = Document::Item;
using Kind = Value::Kind;

/// std::regex recurses on every character.
constexpr std::size_t longest_number = 100;

bool matches(std::string_view text, const std::regex& pattern) {
    return std::regex_match(text.begin(), text.end(), pattern);
}

/// Colons separate digits of base 60.
template <class Number, class... Base>
std::optional<Number> add_up(std::string_view text, Base... base) {
    std::string digits(text);
    std::erase(digits, '_');
    Number sum = 0;
    for (std::size_t start = 0; start < digits.size();) {
        const std::size_t end = std::min(digits.find(':', start), digits.size());
        Number part = 0;
        if (std::from_chars(digits.data() + start, digits.data() + end, part, base...).ec != std::errc{}) return {};
        if (sum > (std::numeric_limits<Number>::max() - part) / 60) return {};
        sum = sum * 60 + part;
        start = end + 1;
    }
    return sum;
}

std::optional<Item> resolve_number(const std::string& text) {
    static const std::regex whole("0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*");
    static const std::regex real(R"([0-9][0-9_]*(\.[0-9_]*([eE][-+][0-9]+)?|(:[0-5]?[0-9])+\.[0-9_]*))");
    static const std::regex fraction(R"(\.[0-9][0-9_]*([eE][-+][0-9]+)?)");
    static const std::regex infinite(R"(\.(inf|Inf|INF))");
    static const std::regex undefined(R"(\.(nan|NaN|NAN))");

    const int sign = text.starts_with('-') ? -1 : 1;
    const std::string_view size = std::string_view(text).substr(sign < 0 || text.starts_with('+') ? 1 : 0);
    if (matches(size, whole)) {
        const int base = size.starts_with("0b") ? 2 : size.starts_with("0x") ? 16 : size.starts_with('0') ? 8 : 10;
        const auto value = add_up<std::int64_t>(size.substr(base == 2 || base == 16 ? 2 : 0), base);
        return value ? std::optional(Item{.kind = Kind::integer, .integer = sign * *value}) : std::nullopt;
    }
    if (matches(size, real) || matches(text, fraction)) {
        const auto value = add_up<double>(size);
        return value ? std::optional(Item{.kind = Kind::number, .number = sign * *value}) : std::nullopt;
    }
    using Limits = std::numeric_limits<double>;
    if (matches(size, infinite)) return Item{.kind = Kind::number, .number = sign * Limits::infinity()};
    if (matches(text, undefined)) return Item{.kind = Kind::number, .number = Limits::quiet_NaN()};
    return Item{.kind = Kind::text, .text = text};
}

}  // namespace

std::optional<Item> resolve_scalar(const std::string& text) {
    constexpr std::array yes{"yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"};
    constexpr std::array no{"no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"};
    constexpr std::array nothing{"", "~", "null", "Null", "NULL"};
    const auto among = [&](const auto& words) { return std::find(words.begin(), words.end(), text) != words.end(); };
    if (among(nothing)) return Item{};
    if (among(yes) || among(no)) return Item{.kind = Kind::boolean, .integer = among(yes) ? 1 : 0};
    if (text.size() > longest_number) return Item{.kind = Kind::text, .text = text};
    return resolve_number(text);
}

}  // namespace trimtab::tools::importing
