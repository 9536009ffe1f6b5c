#include "tools/import/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <boost/locale/utf.hpp>
#include <map>
#include <sstream>

#include "host/base/file.hpp"
#include "tools/import/yaml_scalar.hpp"

namespace trimtab::tools::importing {
namespace {

using Item = Document::Item;
using Kind = Value::Kind;

// Every copy that an anchor or alias makes counts towards these.
constexpr std::size_t max_values = 200'000;
constexpr std::size_t max_text_mebibytes = 4;

constexpr std::string_view standard_tag = "tag:yaml.org,2002:";

bool is_utf8(std::string_view text) {
    namespace utf = boost::locale::utf;
    for (const auto* at = text.begin(); at != text.end();) {
        const utf::code_point letter = utf::utf_traits<char>::decode(at, text.end());
        if (letter == utf::illegal || letter == utf::incomplete) return false;
    }
    return true;
}

/// yaml-cpp misses a lone carriage return, and takes a quote that is never closed to run to the end of the file. An
/// end marker makes that an error.
std::string prepared(std::string_view text) {
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (!text.substr(at).starts_with("\r\n")) result += text[at] == '\r' ? '\n' : text[at];
    }
    return result + (result.ends_with('\n') ? "...\n" : "\n...\n");
}

/// What pasting leaves behind is hard to see, and yaml-cpp stumbles over it only some lines later.
std::string likely_cause(std::string_view text, std::uint32_t error_line) {
    std::string cause;
    for_each_line(text, [&](std::string_view line, std::uint32_t number) {
        const std::string_view rest = line.substr(line.find_first_not_of(' '));
        if (number > error_line || !cause.empty() || rest.starts_with('#')) return;
        const auto blame = [&](const char* what) { cause = fmt::format(" (line {} has {})", number, what); };
        if (rest.starts_with('\t')) blame("a tab in its indentation");
        if (rest.starts_with("```")) blame("a Markdown fence");
        if (rest.find("\u00A0") != std::string_view::npos) blame("a no-break space");
    });
    return cause;
}

/// Builds the document from the parser's events, so that limits hold while it grows.
class Builder final : public YAML::EventHandler {
public:
    Builder(const std::string& file, Notes& notes) : file_(file), notes_(notes) {}

    Item root() && { return std::move(root_); }

    void OnDocumentStart(const YAML::Mark& /*mark*/) override { ++documents_; }
    void OnDocumentEnd() override {}

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        if (documents_ > 1 && open_.empty()) return;
        move_to(mark);
        add({.line = line_}, anchor);
    }

    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        move_to(mark);
        const auto found = anchors_.find(anchor);
        if (found == anchors_.end()) fail("an alias must not be inside its own anchor");
        count_towards_limits(found->second, open_.size());
        Item copy = found->second;
        copy.line = line_;
        add(std::move(copy), YAML::NullAnchor);
    }

    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& text) override {
        move_to(mark);
        if (!is_utf8(text)) fail("not UTF-8 text");
        if (wants_key()) open_.back().merging = tag == "?" && text == "<<";
        Item item = wants_key() ? Item{.kind = Kind::text, .text = text} : scalar(tag, text);
        item.line = line_;
        count_towards_limits(item, open_.size());
        add(std::move(item), anchor);
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        open(Kind::list, mark, tag, anchor);
    }

    void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        open(Kind::table, mark, tag, anchor);
    }

    void OnSequenceEnd() override { close(); }
    void OnMapEnd() override { close(); }

private:
    /// A list or table that has not ended yet.
    struct Open {
        Item item;
        YAML::anchor_t anchor = YAML::NullAnchor;
        std::optional<Item> key;  ///< waiting for its value
        bool merging = false;     ///< that key is `<<`
        std::map<std::string, std::size_t> places;
        std::vector<Item> merged;  ///< tables, the weakest first
    };

    std::string place() const { return fmt::format("{}:{}", file_, line_); }
    [[noreturn]] void fail(std::string_view message) const {
        throw InputError(fmt::format("{}: {}", place(), message));
    }
    bool wants_key() const { return !open_.empty() && open_.back().item.kind == Kind::table && !open_.back().key; }

    void move_to(const YAML::Mark& mark) {
        line_ = static_cast<std::uint32_t>(mark.line + 1);
        if (documents_ > 1) throw YAML::ParserException(mark, "a second document, or stray text");
    }

    void count_towards_limits(const Item& item, std::size_t depth) {
        text_bytes_ += item.key.size() + item.text.size();
        if (depth > Document::max_depth) fail(fmt::format("nested deeper than {} levels", Document::max_depth));
        if (++values_ > max_values || text_bytes_ > max_text_mebibytes << 20) {
            fail(fmt::format("more than {} values or {} MiB of text, with aliases expanded", max_values,
                             max_text_mebibytes));
        }
        for (const Item& child : item.items) count_towards_limits(child, depth + 1);
    }

    /// The name of a standard tag, or yaml-cpp's "?" for none and "!" for quoted text.
    std::string_view tag_among(std::string_view tag, std::initializer_list<std::string_view> names) const {
        if (tag == "?" || tag == "!") return tag;
        const std::string_view name = tag.starts_with(standard_tag) ? tag.substr(standard_tag.size()) : "";
        if (std::ranges::find(names, name) == names.end()) fail("unsupported tag; quote text that starts with \"!\"");
        return name;
    }

    Item scalar(const std::string& tag, const std::string& text) const {
        const std::string_view name = tag_among(tag, {"str", "int", "float", "bool", "null"});
        if (name == "!" || name == "str") return {.kind = Kind::text, .text = text};
        std::optional<Item> item = resolve_scalar(text);
        if (!item) fail("the number is out of range; quote it if it is text");
        if (name != "?" && item->kind == Kind::text) fail("the value does not fit its tag");
        return *std::move(item);
    }

    void open(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
        move_to(mark);
        tag_among(tag, {"seq", "map"});
        Item item{.kind = kind, .line = line_};
        count_towards_limits(item, open_.size());
        open_.push_back({.item = std::move(item), .anchor = anchor});
    }

    void close() {
        Open done = std::move(open_.back());
        open_.pop_back();
        for (; !done.merged.empty(); done.merged.pop_back()) {
            for (Item& entry : done.merged.back().items) {
                if (done.places.try_emplace(entry.key).second) done.item.items.push_back(std::move(entry));
            }
        }
        line_ = done.item.line;
        add(std::move(done.item), done.anchor);
    }

    void add(Item item, YAML::anchor_t anchor) {
        if (anchor != YAML::NullAnchor) {
            count_towards_limits(item, 0);
            anchors_[anchor] = item;
        }
        if (open_.empty()) {
            root_ = std::move(item);
        } else if (open_.back().item.kind == Kind::list) {
            open_.back().item.items.push_back(std::move(item));
        } else if (!wants_key()) {
            add_entry(open_.back(), std::move(item));
        } else if (item.kind == Kind::text) {
            open_.back().key = std::move(item);
        } else {
            fail("a key must be text; if this is a template, fill it in first");
        }
    }

    void add_entry(Open& table, Item value) {
        line_ = value.line = table.key->line;
        value.key = std::move(table.key->text);
        table.key.reset();
        if (std::exchange(table.merging, false)) return merge(table, std::move(value));
        const auto [known, fresh] = table.places.try_emplace(value.key, table.item.items.size());
        if (fresh) return table.item.items.push_back(std::move(value));
        Item& earlier = table.item.items[known->second];
        notes_.add(place(), line_,
                   fmt::format("\"{:.200}\" is repeated; as in Ray, line {} is ignored", value.key, earlier.line));
        earlier = std::move(value);
    }

    void merge(Open& table, Item source) const {
        if (source.kind == Kind::table) return table.merged.push_back(std::move(source));
        const auto is_table = [](const Item& item) { return item.kind == Kind::table; };
        if (source.kind != Kind::list || !std::ranges::all_of(source.items, is_table)) {
            fail("\"<<\" takes a table or a list of tables");
        }
        std::move(source.items.rbegin(), source.items.rend(), std::back_inserter(table.merged));
    }

    const std::string& file_;
    Notes& notes_;
    Item root_;
    std::vector<Open> open_;
    std::map<YAML::anchor_t, Item> anchors_;
    std::uint32_t line_ = 0;
    int documents_ = 0;
    std::size_t values_ = 0;
    std::size_t text_bytes_ = 0;
};

}  // namespace

Document parse_yaml(std::string_view text, const std::string& file, Notes& notes) {
    const std::string whole = prepared(without_bom(text));
    std::istringstream stream(whole);
    Builder builder(file, notes);
    try {
        YAML::Parser parser(stream);
        // Stray text can give empty documents without end, so they are counted.
        for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
            if (documents == 2) throw InputError(file + ": not one YAML document");
        }
    } catch (const YAML::Exception& error) {
        const auto last_line = static_cast<int>(std::ranges::count(whole, '\n')) - 1;
        const auto line = static_cast<std::uint32_t>(std::clamp(error.mark.line + 1, 1, last_line));
        const std::string what = error.msg == YAML::ErrorMsg::DOC_IN_SCALAR ? "a quote is not closed" : error.msg;
        throw InputError(fmt::format("{}:{}: {}{}", file, line, what, likely_cause(whole, line)));
    }
    Item root = std::move(builder).root();
    root.line = 0;
    return {file, std::move(root)};
}

}  // namespace trimtab::tools::importing
