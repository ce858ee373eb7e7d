#include "graft/printer/dot.h"

#include <sstream>
#include <string>

#include "absl/strings/match.h"
#include "graft/printer/parser.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

using absl::StrContains;

std::string DotOf(std::string_view text) {
  std::ostringstream stream;
  EXPECT_TRUE(PrintDot(**ParseModel(text), StreamSink(stream)).ok());
  return stream.str();
}

TEST(Dot, PutsTypesOnEdgesAndConstantsInNodes) {
  const std::string dot = DotOf(
      "g (float[n,2] x) => (float[2,n] y) <int8[7] w = {1, 2, 3, 4, 5, 6, 7}> {"
      "  k = Constant <value = int64 named {3}> ()  y = F <axis = 1> (x, w, k) }");
  EXPECT_TRUE(StrContains(dot, "[label=< float[n,2]>]")) << dot;
  EXPECT_TRUE(StrContains(dot, "[label=< float[2,n]>]")) << dot;
  EXPECT_TRUE(StrContains(dot, "<br/>1: int8[7]<br/>2: int64 {3}<br/>axis = 1")) << dot;
  EXPECT_FALSE(StrContains(dot, "Constant")) << dot;
}

TEST(Dot, KeepsEdgesOutOfClusters) {
  const std::string dot = DotOf("g (x) => (y) { y = F() <body = b () => (r) { r = Neg(x) }> }");
  const size_t start = dot.find("subgraph cluster_");
  ASSERT_NE(start, std::string::npos);
  const std::string cluster = dot.substr(start, dot.find("  }\n", start) - start);
  EXPECT_TRUE(StrContains(cluster, "Neg")) << dot;
  EXPECT_FALSE(StrContains(cluster, "->")) << dot;
}

TEST(Dot, ColoursAPartLikeItsCall) {
  const std::string dot = DotOf(
      "g (x) => (y) { y = graft.partition.P(x) } <domain: \"graft.partition\"> P (a) => (a) {}");
  EXPECT_NE(dot.find("#fdd9a0"), dot.rfind("#fdd9a0")) << dot;
}

TEST(Dot, NamesStayText) {
  const std::string dot = DotOf(R"(g ("<b>&\"\\N\x1b") => () {})");
  EXPECT_TRUE(StrContains(dot, R"(label=<&#60;b&#62;&#38;&#34;\\N\\x1b>)")) << dot;
}

}  // namespace
}  // namespace graft
