// What a conversion tells its caller when the results may change.

#include <cstdint>
#include <string>
#include <string_view>

#include "graft/ir/strings.h"
#include "graft/passes/convert_opset.h"
#include "graft/printer/parser.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

// One on each line.
std::string Notices(int64_t from, int64_t to, std::string_view graph) {
  const auto model =
      ParseModel(StrCat("<ir_version: 10, opset_import: [\"\" : ", from, "]>", graph));
  if (!model.ok()) return model.status().ToString();
  const auto report = ConvertOpset(**model, to);
  if (!report.ok()) return report.status().ToString();
  std::string lines;
  for (const std::string& notice : report->notices) StrAppend(lines, notice, "\n");
  return lines;
}

bool IsOneNoticeOf(const std::string& lines, std::string_view text) {
  return lines.find('\n') + 1 == lines.size() && lines.find(text) != std::string::npos;
}

TEST(OpsetNotices, NodesWithOneCauseShareANotice) {
  EXPECT_PRED2(IsOneNoticeOf, Notices(10, 13, R"(g (float[2] x) => (bool[2] m, bool[2] n) {
                a, m = Dropout(x)
                b, n = Dropout(a)
                c, unused = Dropout(b)
              })"),
               "and 1 more may change");
}

TEST(OpsetNotices, DisputedNodeThatIsReplaced) {
  constexpr std::string_view kGraph = R"(g (float[1,1,3,2] x) => (y) {
    y = Attention <is_causal = 1, softcap = 2.0> (x, x, x)
  })";
  EXPECT_PRED2(IsOneNoticeOf, Notices(23, 22, kGraph), "before the softcap");
  EXPECT_EQ(Notices(23, 24, kGraph), "");
}

TEST(OpsetNotices, DisputeThatAnOpsetSettles) {
  constexpr std::string_view kGraph = R"(g (float[1,1,3] x) => (y) {
    y = AveragePool <kernel_shape = [2], strides = [2], ceil_mode = 1, count_include_pad = 1> (x)
  })";
  EXPECT_PRED2(IsOneNoticeOf, Notices(18, 19, kGraph), "overhanging window");
  EXPECT_PRED2(IsOneNoticeOf, Notices(22, 11, kGraph), "overhanging window");
  EXPECT_EQ(Notices(10, 18, kGraph), "");
  EXPECT_EQ(Notices(19, 22, kGraph), "");
}

TEST(OpsetNotices, BranchesThatMayDifferInShape) {
  constexpr std::string_view kBody = R"( => (float[?] y) {
    y = If(c) <then_branch = t () => (p) { p = Relu(a) }, else_branch = e () => (q) { q = Neg(b) }>
  })";
  EXPECT_PRED2(IsOneNoticeOf, Notices(13, 10, StrCat("g (bool c, float[N] a, float[M] b)", kBody)),
               "the same shapes");
  EXPECT_EQ(Notices(13, 10, StrCat("g (bool c, float[N] a, float[N] b)", kBody)), "");
}

TEST(OpsetNotices, ScanOfASequenceThatMayBeEmpty) {
  constexpr std::string_view kBody = R"( => (y) {
    y = Scan <num_scan_inputs = 1, body = b (float e) => (float n) { n = Neg(e) }> ("", x)
  })";
  EXPECT_PRED2(IsOneNoticeOf, Notices(8, 11, StrCat("g (float[2,T] x)", kBody)), "may be empty");
  EXPECT_EQ(Notices(8, 11, StrCat("g (float[B,3] x)", kBody)), "");
}

TEST(OpsetNotices, SplitOfAnAxisThatMayBeEmpty) {
  EXPECT_PRED2(IsOneNoticeOf, Notices(13, 18, "g (float[N] x) => (a, b) { a, b = Split(x) }"),
               "taken not to be empty");
  EXPECT_EQ(Notices(13, 18, "g (float[4] x) => (a, b) { a, b = Split(x) }"), "");
}

}  // namespace
}  // namespace graft
