#include "tools/status/reasons.hpp"

#include <gtest/gtest.h>

namespace trimtab::tools {
namespace {

TEST(Reasons, LoseAnsiCodesEvenIfCutShort) {
    EXPECT_EQ(plain_reason("\x1b[1;31mERROR\x1b[0m: \x1b[?25lno\x1b(B \x1b]0;title\aroom\x1b[3"), "ERROR: no room");
    EXPECT_EQ(plain_reason("\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\\x1b"), "link");
}

TEST(Reasons, KeepOnlyTheErrorsOfTracebacks) {
    EXPECT_EQ(plain_reason("boot failure: Traceback (most recent call last):\r\n"
                           "  File \"a.py\", line 1, in <module>\r\n"
                           "    main()\r\n"
                           "    ^^^^^^\r\n"
                           "KeyError: 'a'\n\n"
                           "During handling of the above exception, another exception occurred:\n\n"
                           "Traceback (most recent call last):\n"
                           "  File \"b.py\", line 2, in f\n"
                           "ValueError: no port\n"),
              "boot failure: KeyError: 'a' ValueError: no port");
}

TEST(Reasons, MayBeginInTheMiddleOfATraceback) {
    EXPECT_EQ(plain_reason("failed:     return f()\n  File \"a.py\", line 1, in f\n    g()\nOSError: full"),
              "failed: OSError: full");
    EXPECT_EQ(plain_reason("failed:   File \"a.py\", line 1, in f\n    g()\nOSError: full"), "failed: OSError: full");
}

TEST(Reasons, OtherTextStaysAndIsCutBetweenCharacters) {
    EXPECT_EQ(without_terminal_output("one [31m]\n  File \"two\" is missing"), "one [31m]\n  File \"two\" is missing");
    EXPECT_EQ(plain_reason(std::string(599, 'x') + "é"), std::string(599, 'x') + "...");
}

}  // namespace
}  // namespace trimtab::tools
