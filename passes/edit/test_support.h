// What the tests of editing and joining share.

#ifndef GRAFT_PASSES_EDIT_TEST_SUPPORT_H_
#define GRAFT_PASSES_EDIT_TEST_SUPPORT_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/status.h"
#include "graft/ir/verify.h"
#include "graft/passes/infer_shapes.h"
#include "graft/printer/parser.h"
#include "graft/printer/printer.h"
#include "gtest/gtest.h"

namespace graft {

// A text without a header gets one.
inline std::unique_ptr<Model> Parse(std::string_view text) {
  constexpr std::string_view kHeader = R"(<ir_version: 10, opset_import: ["" : 18, "lib" : 1]>)";
  auto model = ParseModel(StrCat(text[0] == '<' ? "" : kHeader, text));
  EXPECT_TRUE(model.ok()) << model.status();
  return *std::move(model);
}

inline void ExpectModel(Model& model, std::string_view expected) {
  EXPECT_EQ(Verify(model), absl::OkStatus());
  EXPECT_EQ(CheckTypes(model), std::vector<std::string>());
  EXPECT_EQ(ToText(model), ToText(*Parse(expected)));
}

inline void ExpectText(std::string_view text, std::string_view part) {
  EXPECT_NE(text.find(part), std::string_view::npos) << text << "\nlacks: " << part;
}

}  // namespace graft

#endif  // GRAFT_PASSES_EDIT_TEST_SUPPORT_H_
