// Usage: describe_commands TEMPLATE OUTPUT VERSION
// Fills in the man page or the shell completion from the program's own commands and options.
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <sstream>

#include "host/base/file.hpp"
#include "tools/cli/options.hpp"

namespace trimtab::tools {
namespace {

std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
    for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += fresh.size()) {
        text.replace(at, old.size(), fresh);
    }
    return text;
}

std::string roff(const std::string& text) {
    return "\\&" + replaced(replaced(replaced(text, "\\", "\\e"), "-", "\\-"), "`", "\\(ga");
}

std::string man_options(const std::vector<Option>& options) {
    std::string text;
    for (const Option& option : options) {
        text += fmt::format("\n.TP\n\\fB{}\\fR\n{}", roff(spelling(option)), roff(option.help));
    }
    return text;
}

std::string man_commands(const std::vector<Command>& commands) {
    std::string text;
    for (const Command& command : commands) {
        text += fmt::format("\n.SS {}\n{}.{}", roff(usage_of(command)), roff(command.summary),
                            man_options(command.options));
    }
    return text;
}

std::string word_list(const std::vector<std::string>& words) {
    return fmt::format("-W '{}'", fmt::join(words, " "));
}

/// The words of a help that is only a list of them, as "table (the default) or json" is.
std::vector<std::string> choices_in(const std::string& help) {
    std::istringstream listed(replaced(replaced(replaced(help, " (the default)", ""), " or ", ","), ", ", ","));
    std::vector<std::string> words;
    for (std::string word; std::getline(listed, word, ',');) words.push_back(word);
    const auto plain = [](const std::string& word) {
        return word.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos;
    };
    return words.size() > 1 && std::ranges::all_of(words, plain) ? words : std::vector<std::string>{};
}

/// As arguments of `compgen`.
std::string values_of(const Option& option) {
    if (option.value_name == "DIR") return "-d";
    if (option.value_name.starts_with("FILE") || option.value_name == "SCENARIO") return "-f";
    const std::vector<std::string> choices = choices_in(option.help);
    return choices.empty() ? "" : word_list(choices);
}

std::string bash_case(const std::string& command, const std::string& word, const std::string& values) {
    return fmt::format("\n    '{} {}') echo \"{}\" ;;", command, word, values);
}

std::string bash_cases(const Command& command) {
    std::string text;
    std::vector<std::string> flags;
    int position = 0;
    for (const Option& option : options_of(command)) {
        const std::string word =
            option.positional ? std::to_string(position++) : flags.emplace_back("--" + option.name);
        if (!option.value_name.empty()) text += bash_case(command.name, word, values_of(option));
    }
    return text + bash_case(command.name, "--", word_list(flags));
}

std::string filled_in(std::string text, const std::string& version) {
    const std::vector<Command> commands = all_commands();
    std::string cases = bash_cases({});
    std::vector<std::string> names;
    for (const Command& command : commands) {
        cases += bash_cases(command);
        names.push_back(command.name);
    }
    text = replaced(text, "\n@BASH_CASES@", bash_case("", "0", word_list(names)) + cases);
    text = replaced(text, "\n@MAN_COMMANDS@", man_commands(commands));
    text = replaced(text, "\n@MAN_OPTIONS@", man_options(options_of({})));
    return replaced(text, "@VERSION@", version);
}

}  // namespace
}  // namespace trimtab::tools

int main(int count, char** words) try {
    if (count != 4) return 2;
    const std::string text = trimtab::tools::filled_in(trimtab::tools::read_file(words[1], 1), words[3]);
    return std::ofstream(words[2]) << text << std::flush ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
