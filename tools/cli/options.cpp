#include "tools/cli/options.hpp"

#include <fmt/format.h>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>

#include "host/base/errors.hpp"
#include "host/base/nearest.hpp"
#include "host/base/table.hpp"

namespace trimtab::tools {

std::vector<Option> options_of(const Command& command) {
    std::vector<Option> options = command.options;
    options.push_back(
        {"format", "FORMAT", command.prints_csv ? "table (the default), json or csv" : "table (the default) or json"});
    options.push_back(
        {.name = "plugin-dir", .value_name = "DIR", .help = "look here first for plugins", .repeatable = true});
    options.push_back({"log-level", "LEVEL", "debug, info (the default), warning, error or off"});
    options.push_back({"log-format", "FORMAT", "plain (the default) or json"});
    options.push_back({"help", "", "show this help"});
    options.push_back({"version", "", "show the version"});
    return options;
}

std::string spelling(const Option& option) {
    if (option.positional) return option.value_name;
    return "--" + option.name + (option.value_name.empty() ? "" : " " + option.value_name);
}

std::string usage_of(const Command& command) {
    std::string usage = "trimtab " + command.name;
    for (const Option& option : command.options) {
        if (option.required) usage += " " + spelling(option) + (option.repeatable ? "..." : "");
    }
    return usage + " [OPTIONS]";
}

namespace {

namespace po = boost::program_options;

std::string options_help(const Command& command) {
    Table table({"Options:"});
    for (const Option& option : options_of(command)) table.add({"  " + spelling(option), option.help});
    return table.text();
}

[[noreturn]] void fail(const Command& command, std::string_view message) {
    throw InputError(
        fmt::format("{}\nSee `trimtab {}{}--help`.", message, command.name, command.name.empty() ? "" : " "));
}

std::vector<po::option> split(const Command& command, const std::vector<Option>& options,
                              const std::vector<std::string>& words) {
    po::options_description named;
    po::positional_options_description positional;
    std::vector<std::string> spellings;
    for (const Option& option : options) {
        const std::string names = option.name == "help" ? "help,h" : option.name;
        named.add_options()(names.c_str(), new po::untyped_value(option.value_name.empty()));
        if (option.positional) positional.add(option.name.c_str(), option.repeatable ? -1 : 1);
        spellings.push_back("--" + option.name);
    }
    // An abbreviation that works today could become ambiguous in a later release.
    constexpr int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
    try {
        return po::command_line_parser(words).options(named).positional(positional).style(style).run().options;
    } catch (const po::unknown_option& error) {
        const std::string given = error.get_option_name();
        fail(command, unknown_name("option", given.substr(0, given.find('=')), {spellings.begin(), spellings.end()}));
    } catch (const po::too_many_positional_options_error&) {
        fail(command, "there is an argument too many");
    } catch (const po::error& error) {
        fail(command, error.what());
    }
}

}  // namespace

std::optional<std::string> take_command(std::vector<std::string>& words) {
    const std::vector<Option> common = options_of({});
    for (std::size_t index = 0; index < words.size(); ++index) {
        std::string word = words[index];
        if (!word.starts_with('-')) {
            words.erase(words.begin() + static_cast<std::ptrdiff_t>(index));
            return word;
        }
        const auto takes_next = [&](const Option& option) {
            return !option.value_name.empty() && word == "--" + option.name;
        };
        if (std::ranges::any_of(common, takes_next)) ++index;
    }
    return std::nullopt;
}

Arguments parse_options(const Command& command, const std::vector<std::string>& words) {
    const std::vector<Option> options = options_of(command);
    Arguments::Values values;
    for (const po::option& given : split(command, options, words)) {
        const Option& option = *std::ranges::find(options, given.string_key, &Option::name);
        std::vector<std::string>& texts = values[option.name];
        if (!texts.empty() && !option.repeatable) fail(command, spelling(option) + " is given twice");
        texts.insert(texts.end(), given.value.begin(), given.value.end());
    }
    return Arguments(std::move(values));
}

void check_required(const Command& command, const Arguments& arguments) {
    for (const Option& option : command.options) {
        if (option.required && !arguments.has(option.name)) fail(command, spelling(option) + " is required");
    }
}

std::string program_help(const std::vector<Command>& commands) {
    Table table({"Commands:"});
    for (const Command& command : commands) table.add({"  " + command.name, command.summary});
    return fmt::format(
        "Usage: trimtab COMMAND [OPTIONS]\n\nA cluster autoscaler and scheduler whose decisions are made by "
        "plugins.\n\n{}\n{}\n`trimtab COMMAND --help` shows a command's own options.\n",
        table.text(), options_help({}));
}

std::string command_help(const Command& command) {
    return fmt::format("Usage: {}\n\n{}\n\n{}", usage_of(command), command.summary, options_help(command));
}

}  // namespace trimtab::tools
