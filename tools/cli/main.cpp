#include "tools/cli/program.hpp"

int main(int count, char** words) {
    return trimtab::tools::run_program({words + 1, words + count});
}
