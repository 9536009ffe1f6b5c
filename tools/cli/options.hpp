// From the words of a command line to a command's arguments, and the help that describes them.
#pragma once

#include <optional>

#include "tools/cli/command.hpp"

namespace trimtab::tools {

/// Removes and gives the first word that is neither an option nor a common option's value.
std::optional<std::string> take_command(std::vector<std::string>& words);

/// Throws InputError.
Arguments parse_options(const Command& command, const std::vector<std::string>& words);
/// Apart from parsing, since `--help` needs no other option.
void check_required(const Command& command, const Arguments& arguments);

/// The command's own, then those that every command has.
std::vector<Option> options_of(const Command& command);
/// "--config FILE"
std::string spelling(const Option& option);
/// "trimtab stop --config FILE [OPTIONS]"
std::string usage_of(const Command& command);

std::string program_help(const std::vector<Command>& commands);
std::string command_help(const Command& command);

}  // namespace trimtab::tools
