#include "tools/traces/csv.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <set>

#include "host/base/file.hpp"
#include "host/base/table.hpp"

namespace trimtab::tools {
namespace {

constexpr std::size_t max_title_rows = 20;
constexpr std::size_t max_title_bytes = 1 << 16;

struct Row {
    std::uint32_t line = 0;
    std::vector<std::string> cells;  ///< trimmed, and without the empty ones at the end
    bool unclosed = false;           ///< the text ended inside its quotes
};

/// Feeds libcsv a line at a time, since it does not count them.
class Rows {
public:
    Rows(std::string_view text, char separator) : rest_(text) {
        csv_init(&parser_, CSV_STRICT_FINI | CSV_STRICT);
        csv_set_delim(&parser_, static_cast<unsigned char>(separator));
    }
    Rows(const Rows&) = delete;
    Rows& operator=(const Rows&) = delete;
    ~Rows() { csv_free(&parser_); }

    /// The next that is not empty.
    std::optional<Row> next() {
        for (row_ = {}; !rest_.empty();) {
            if (row_.line == 0 && rest_.find_first_not_of(" \t") < line_length(false)) row_.line = lines_ + 1;
            feed_line();
            if (!std::exchange(ended_, false) && !row_.unclosed) continue;
            if (!row_.cells.empty() || row_.unclosed) return std::move(row_);
            row_ = {};
        }
        return std::nullopt;
    }

private:
    std::size_t line_length(bool with_ending) const {
        const std::size_t length = std::min(rest_.find_first_of("\r\n"), rest_.size());
        if (!with_ending || length == rest_.size()) return length;
        return length + (rest_.substr(length).starts_with("\r\n") ? 2 : 1);
    }

    void feed_line() {
        const std::size_t length = line_length(true);
        // Only the end is judged strictly: a quote in the middle of a cell is just a character.
        csv_set_opts(&parser_, 0);
        if (csv_parse(&parser_, rest_.data(), length, take_cell, end_row, this) != length) throw std::bad_alloc();
        rest_.remove_prefix(length);
        ++lines_;
        csv_set_opts(&parser_, CSV_STRICT_FINI | CSV_STRICT);
        if (rest_.empty()) row_.unclosed = csv_fini(&parser_, take_cell, end_row, this) != 0;
    }

    static void take_cell(void* data, std::size_t size, void* context) {
        Rows& self = *static_cast<Rows*>(context);
        std::string cell = size == 0 ? "" : boost::trim_copy(std::string(static_cast<const char*>(data), size));
        const std::size_t column = std::min(self.column_++, max_csv_columns);
        if (cell.empty()) return;
        self.row_.cells.resize(column + 1);
        self.row_.cells.back() = std::move(cell);
    }

    static void end_row(int /*ending*/, void* context) {
        Rows& self = *static_cast<Rows*>(context);
        self.ended_ = true;
        self.column_ = 0;
    }

    csv_parser parser_{};
    std::string_view rest_;
    std::uint32_t lines_ = 0;
    std::size_t column_ = 0;
    bool ended_ = false;
    Row row_;
};

struct Header {
    char separator = ',';
    Row row;
    std::vector<CsvColumn> columns;
};

std::optional<Header> find_header(std::string_view text, const CsvFormat& format) {
    for (const char separator : {',', ';', '\t'}) {
        Rows rows(text.substr(0, max_title_bytes), separator);
        for (std::size_t above = 0; above <= max_title_rows; ++above) {
            const std::optional<Row> row = rows.next();
            if (!row) break;
            if (auto columns = format.recognise(row->cells)) return Header{separator, *row, *std::move(columns)};
        }
    }
    return std::nullopt;
}

/// Whether the digits could as well be a whole number with its thousands marked, as "1,500" could.
bool looks_grouped(std::string_view digits, std::size_t mark) {
    return mark >= 1 && mark <= 3 && digits.size() == mark + 4 && digits.front() != '0';
}

class RowReader {
public:
    RowReader(std::string file, Header header, char decimal_mark)
        : file_(std::move(file)), header_(std::move(header)), mark_(decimal_mark) {
        if (header_.columns.size() > max_csv_columns) {
            fail(header_.row, fmt::format("more than {} columns", max_csv_columns));
        }
        std::set<std::string_view> keys;
        for (const CsvColumn& column : header_.columns) {
            if (column.key.empty() || keys.insert(column.key).second) continue;
            fail(header_.row, fmt::format("the column \"{:.100}\" is given twice", column.key));
        }
    }

    [[noreturn]] void fail(const Row& row, const std::string& message) const {
        throw InputError(fmt::format("{}:{}: {}", file_, row.line, printable(message)));
    }

    Field read(const Row& row) {
        if (row.unclosed) fail(row, "a quote is never closed");
        if (row.cells.size() > header_.columns.size()) {
            fail(row, fmt::format("more cells than the header's {}; a cell that holds '{}' needs quotes",
                                  header_.columns.size(), header_.separator));
        }
        Document document{file_, {.kind = Value::Kind::table, .line = row.line}};
        document.root.items.reserve(row.cells.size());
        for (std::size_t index = 0; index < row.cells.size(); ++index) {
            const CsvColumn& column = header_.columns[index];
            if (column.key.empty() || row.cells[index].empty()) continue;
            document.root.items.push_back(
                {.kind = Value::Kind::text, .line = row.line, .key = column.key, .text = row.cells[index]});
            if (column.numeric) read_number(row, document.root.items.back());
        }
        return Field(std::move(document));
    }

private:
    void read_number(const Row& row, Document::Item& cell) {
        use_decimal_point(row, cell);
        const char* const last = cell.text.data() + cell.text.size();
        const auto [end, error] = std::from_chars(cell.text.data(), last, cell.number);
        if (error == std::errc{} && end == last) cell.kind = Value::Kind::number;
    }

    /// A file has one decimal mark, and the first number that leaves no doubt shows which.
    void use_decimal_point(const Row& row, Document::Item& cell) {
        const std::string_view digits =
            std::string_view(cell.text).substr(0, cell.text.find_first_not_of("0123456789.,"));
        const std::size_t place = digits.find_first_of(".,");
        if (place == std::string_view::npos) return;
        const auto refuse = [&](const std::string& why) {
            fail(row, fmt::format("{:.100}: \"{:.100}\" {}", cell.key, cell.text, why));
        };
        const char mark = digits[place];
        if (digits.find_last_of(".,") != place) refuse("is not a plain number; save it without thousands separators");
        if (mark_ == 0 && looks_grouped(digits, place) && (mark == ',' || header_.separator == ';')) {
            refuse(
                fmt::format("is ambiguous; set decimal_mark = \"{}\", or save it without thousands separators", mark));
        }
        if (mark_ == 0) mark_ = mark;
        if (mark != mark_) refuse(fmt::format("does not use this file's decimal mark, '{}'", mark_));
        cell.text[place] = '.';
    }

    std::string file_;
    Header header_;
    char mark_;
};

}  // namespace

void read_csv(const std::filesystem::path& file, const CsvFormat& format,
              const std::function<void(const Field& row)>& visit) {
    const std::string content = read_file(file, max_csv_mebibytes);
    const std::string_view text = without_bom(content);
    const std::optional<Header> header = find_header(text, format);
    if (!header) {
        throw InputError(
            fmt::format("{}: no header in the first {} rows: expected {}, between commas, semicolons or tabs",
                        file.string(), max_title_rows + 1, format.header_wanted));
    }
    RowReader reader(file, *header, format.decimal_mark);
    Rows rows(text, header->separator);
    std::size_t count = 0;
    while (const std::optional<Row> row = rows.next()) {
        // Files that were joined end to end repeat their header.
        if (row->line <= header->row.line || row->cells == header->row.cells) continue;
        if (++count > max_csv_rows) reader.fail(*row, fmt::format("more than {} rows", max_csv_rows));
        visit(reader.read(*row));
    }
}

}  // namespace trimtab::tools
