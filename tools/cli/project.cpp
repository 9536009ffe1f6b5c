#include "tools/cli/project.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <fstream>

#include "host/base/errors.hpp"
#include "host/base/nearest.hpp"
#include "host/loading/plugin_kinds.hpp"

namespace trimtab::tools {
namespace {

struct Template {
    std::string_view kind;
    std::string_view file;
    std::string_view text;
};

constexpr auto templates = std::to_array<Template>({
#include "templates.inc"
});

constexpr std::size_t max_name_length = 64;

void check_kind(const std::string& kind) {
    if (find_kind(kind) != nullptr) return;
    std::vector<std::string_view> kinds;
    std::ranges::transform(plugin_kinds, std::back_inserter(kinds), &PluginKind::name);
    throw InputError(fmt::format("{} (of {})", unknown_name("kind", kind, kinds), fmt::join(kinds, ", ")));
}

/// The name goes unescaped into C++, CMake, TOML and a shell command.
void check_name(const std::string& name) {
    const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
    const bool plain = !name.empty() && std::ranges::all_of(name, allowed) && std::isalpha(name.front()) != 0;
    if (plain && name.size() <= max_name_length) return;
    throw InputError(fmt::format(
        R"(a plugin's name starts with a letter, and has at most {} letters, digits, "-" and "_")", max_name_length));
}

}  // namespace

std::vector<std::string> write_project(const std::string& kind, const std::string& name,
                                       const std::filesystem::path& folder) {
    check_kind(kind);
    check_name(name);
    if (exists(folder) && !(is_directory(folder) && is_empty(folder))) {
        throw InputError(fmt::format("{} exists, and is not an empty folder", folder.string()));
    }
    create_directories(folder);
    std::vector<std::string> files;
    for (const Template& source : templates) {
        if (!source.kind.empty() && source.kind != kind) continue;
        std::string text(source.text);
        boost::replace_all(text, "@NAME@", name);
        boost::replace_all(text, "@KIND@", kind);
        const std::filesystem::path file = folder / source.file;
        if (!(std::ofstream(file) << text << std::flush)) {
            throw std::system_error(errno, std::generic_category(), "cannot write " + file.string());
        }
        files.emplace_back(source.file);
    }
    return files;
}

}  // namespace trimtab::tools
