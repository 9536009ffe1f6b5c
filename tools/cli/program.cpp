#include "tools/cli/program.hpp"

#include <fcntl.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <iostream>

#include "host/base/errors.hpp"
#include "host/base/logging.hpp"
#include "host/base/nearest.hpp"
#include "tools/cli/options.hpp"
#include "trimtab/plugin.hpp"

namespace trimtab::tools {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_bad_input = 2;

/// Otherwise the next file to be opened, such as the journal, would take the place of a closed stream.
void fill_standard_streams() {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
        if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
    }
}

void check_choice(const Arguments& arguments, std::string_view option, const std::vector<std::string_view>& valid) {
    if (!arguments.has(option) || std::ranges::find(valid, arguments.text(option)) != valid.end()) return;
    throw InputError(fmt::format("--{}: {} (of {})", option, unknown_name("value", arguments.text(option), valid),
                                 fmt::join(valid, ", ")));
}

void start_logging(const Arguments& arguments) {
    check_choice(arguments, "log-level", {"debug", "info", "warning", "warn", "error", "off"});
    check_choice(arguments, "log-format", {"plain", "json"});
    spdlog::set_default_logger(spdlog::stderr_color_mt("trimtab"));
    set_log_json(arguments.text("log-format") == "json");
    set_log_level(arguments.text("log-level", "info"));
}

const Command& find_command(const std::vector<Command>& commands, const std::string& name) {
    std::vector<std::string_view> names;
    for (const Command& command : commands) {
        if (command.name == name) return command;
        names.push_back(command.name);
    }
    throw InputError(unknown_name("command", name, names));
}

int dispatch(std::vector<std::string> words) {
    const std::vector<Command> commands = all_commands();
    std::optional<std::string> name = take_command(words);
    if (name == "help") {
        name = take_command(words);
        words.emplace_back("--help");
    }
    const Command none;
    const Command& command = name ? find_command(commands, *name) : none;
    const Arguments arguments = parse_options(command, words);
    if (arguments.has("help")) {
        fmt::print("{}", name ? command_help(command) : program_help(commands));
        return 0;
    }
    if (arguments.has("version")) {
        fmt::print("trimtab {} (plugin ABI {})\n", TRIMTAB_VERSION, TRIMTAB_ABI_VERSION);
        return 0;
    }
    if (!name) {
        fmt::print(stderr, "{}", program_help(commands));
        return exit_bad_input;
    }
    check_required(command, arguments);
    std::vector<std::string_view> formats{"table", "json"};
    if (command.prints_csv) formats.emplace_back("csv");
    check_choice(arguments, "format", formats);
    start_logging(arguments);
    return command.run(arguments);
}

int report(const std::exception& error, int status) {
    if (logs_json()) {
        set_log_level("error");
        spdlog::error("{}", error.what());
    } else {
        std::fprintf(stderr, "trimtab: %s\n", error.what());
    }
    return status;
}

}  // namespace

int run_program(const std::vector<std::string>& words) noexcept {
    fill_standard_streams();
    try {
        const int status = dispatch(words);
        if (!std::cout.flush() || std::fflush(stdout) != 0) throw std::runtime_error("the result cannot be written");
        return status;
    } catch (const InputError& error) {
        return report(error, exit_bad_input);
    } catch (const Invalid& error) {
        return report(error, exit_bad_input);
    } catch (const std::exception& error) {
        return report(error, exit_failure);
    }
}

}  // namespace trimtab::tools
