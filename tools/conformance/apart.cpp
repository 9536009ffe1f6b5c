#include "tools/conformance/apart.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>
#include <cstring>
#include <memory>

#include "host/base/errors.hpp"

namespace trimtab::tools {
namespace {

/// Shared with the child. Its exit status would not do, since a plugin may call exit.
struct Answer {
    enum class End { none, kept, broken, bad_input };

    End end;
    std::array<char, 4000> text;
};

[[noreturn]] void serve(const Rule& rule, double timeout, Answer& answer) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    // What a plugin prints must not spoil the result.
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    ::alarm(static_cast<unsigned>(std::ceil(timeout)));
    try {
        rule.check();
        answer.end = Answer::End::kept;
    } catch (const std::exception& error) {
        std::string_view(error.what()).copy(answer.text.data(), answer.text.size() - 1);
        answer.end = dynamic_cast<const InputError*>(&error) != nullptr ? Answer::End::bad_input : Answer::End::broken;
    }
    std::fflush(stdout);
    ::_exit(0);
}

std::string how_it_died(int status, double timeout) {
    if (WIFEXITED(status)) return fmt::format("it ended the process, with status {}", WEXITSTATUS(status));
    if (WTERMSIG(status) == SIGALRM) return fmt::format("it was still busy after {} s", std::ceil(timeout));
    return fmt::format("it crashed ({})", ::strsignal(WTERMSIG(status)));
}

}  // namespace

Verdict judge_apart(const Rule& rule, double timeout) {
    void* memory = ::mmap(nullptr, sizeof(Answer), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    const auto unmap = [](Answer* mapped) { ::munmap(mapped, sizeof(Answer)); };
    const std::unique_ptr<Answer, decltype(unmap)> answer(new (memory) Answer{});

    const pid_t child = ::fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (child == 0) serve(rule, timeout, *answer);
    int status = 0;
    TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));

    if (answer->end == Answer::End::bad_input) throw InputError(answer->text.data());
    if (answer->end == Answer::End::none) return {rule.name, how_it_died(status, timeout)};
    return {rule.name, answer->text.data()};
}

}  // namespace trimtab::tools
