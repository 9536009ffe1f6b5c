// Runs a shell command for the `commands` provider. It uses posix_spawn, since fork is a hazard beside threads.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <memory>
#include <stop_token>
#include <system_error>
#include <thread>
#include <trimtab/model.hpp>

struct Ended {
    int status = 0;  // 128 and the signal's number if it was killed
    std::string output;
};

// `variables` are added to this process's environment. A stop kills the command and its children.
inline Ended run_shell(std::string command, const std::string& folder, trimtab::Labels variables,
                       const std::stop_token& stop) {
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view pair = *entry;
        variables.emplace(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
    }
    std::vector<char*> environment;
    for (auto& [name, value] : variables) environment.push_back(value.insert(0, name + "=").data());
    environment.push_back(nullptr);
    const std::unique_ptr<FILE, int (*)(FILE*)> output(std::tmpfile(), std::fclose);
    if (!output) throw std::system_error(errno, std::generic_category(), "no temporary file");

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, fileno(output.get()), STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
    // Its own session, and none of the signals that the host blocks or ignores.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    std::string shell = "/bin/sh";
    std::string flag = "-ec";
    char* const arguments[] = {shell.data(), flag.data(), command.data(), nullptr};
    pid_t child = 0;
    const int error = posix_spawn(&child, shell.c_str(), &actions, &attributes, arguments, environment.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a shell in " + folder);

    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (stop.stop_requested()) kill(-child, SIGKILL);
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    Ended ended{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), {}};
    std::rewind(output.get());
    for (int byte = 0; (byte = std::fgetc(output.get())) != EOF;) ended.output += static_cast<char>(byte);
    return ended;
}
