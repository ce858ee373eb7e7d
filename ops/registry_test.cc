#include "graft/ops/registry.h"

#include "graft/ir/model.h"
#include "graft/ops/table/signature.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

TEST(RegistryTest, AnOpsetSelectsAVersion) {
  EXPECT_EQ(StandardSchema(Op::kAdd, 12)->since_version, 7);
  EXPECT_EQ(StandardSchema(Op::kAdd, kNewestOpset)->since_version, 14);
  EXPECT_EQ(StandardSchema(Op::kAdd, kNewestOpset + 1), nullptr);
  EXPECT_EQ(StandardSchema(Op::kGelu, 19), nullptr);
  EXPECT_EQ(StandardSchema(Op::kUpsample, 9)->since_version, 9);
  EXPECT_EQ(StandardSchema(Op::kUpsample, 10), nullptr);
  EXPECT_TRUE(StandardSchema(Op::kGroupNormalization, 18)->is_deprecated);
  EXPECT_EQ(StandardSchema(Op::kZipMap, kNewestMlOpset + 1), nullptr);
  EXPECT_EQ(StandardSchema(Op::kOther, 13), nullptr);
}

TEST(RegistryTest, EveryOperatorHasItsOwnVersionsInOrder) {
  for (int i = static_cast<int>(Op::kReturn) + 1; i < kNumOps; ++i) {
    const auto op = static_cast<Op>(i);
    int previous = 0;
    for (const OpSchema& schema : StandardVersions(op)) {
      EXPECT_EQ(schema.name, NameOf(op));
      EXPECT_GT(schema.since_version, std::exchange(previous, schema.since_version));
      EXPECT_LE(SignatureOf(schema)->attributes().size(), 64U);  // Check keeps them in one word.
    }
    EXPECT_GT(previous, 0) << NameOf(op);
    EXPECT_LE(previous, DomainOf(op).empty() ? kNewestOpset : kNewestMlOpset);
  }
}

TEST(RegistryTest, TraitsGoByVersion) {
  EXPECT_FALSE(StandardSchema(Op::kAdd, 6)->Has(kElementwise));
  EXPECT_TRUE(StandardSchema(Op::kAdd, 7)->Has(kElementwise | kBroadcasting | kCommutative));
  EXPECT_FALSE(StandardSchema(Op::kMax, 13)->Has(kCommutative));
  EXPECT_FALSE(StandardSchema(Op::kDropout, 10)->Has(kRandom));
  EXPECT_TRUE(StandardSchema(Op::kDropout, 12)->Has(kRandom));
}

TEST(RegistryTest, SignaturesTellTypesAndDefaults) {
  EXPECT_FALSE(Takes(Op::kRelu, 13, 0, ElementType::kInt32));
  EXPECT_TRUE(Takes(Op::kRelu, 14, 0, ElementType::kInt32));
  EXPECT_FALSE(Takes(Op::kRelu, 14, 1, ElementType::kInt32));
  EXPECT_TRUE(Takes(Op::kConcat, 13, 99, ElementType::kBool));
  EXPECT_EQ(SignatureOf(Op::kSoftmax, 12)->FindAttribute(Attr::kAxis)->Default()->i(), 1);
  EXPECT_EQ(SignatureOf(Op::kSoftmax, 13)->FindAttribute(Attr::kAxis)->Default()->i(), -1);
  EXPECT_EQ(SignatureOf(Op::kLeakyRelu, 16)->FindAttribute(Attr::kAlpha)->Default()->f(), 0.01F);
  EXPECT_EQ(SignatureOf(Op::kConv, 11)->FindAttribute(Attr::kAutoPad)->Default()->s(), "NOTSET");
  EXPECT_FALSE(SignatureOf(Op::kConv, 11)->FindAttribute(Attr::kPads)->Default());
  EXPECT_EQ(SignatureOf(Op::kConv, 11)->input(2)->name(), "B");
}

TEST(RegistryTest, FindsRegisteredVersions) {
  OpRegistry registry;
  ASSERT_TRUE(registry.Register({"lib", "Mine", 2}).ok());
  ASSERT_TRUE(registry.Register({"lib", "Mine", 5}).ok());
  Model model;
  const OpName& mine = model.OpNameOf("lib", "Mine");
  EXPECT_EQ(registry.Find(mine, 1), nullptr);
  EXPECT_EQ(registry.Find(mine, 4)->since_version, 2);
  EXPECT_EQ(registry.Find(mine, 9)->since_version, 5);
  EXPECT_EQ(registry.Find(model.OpNameOf("lib", "Other"), 9), nullptr);
  EXPECT_EQ(SignatureOf(*registry.Find(mine, 9)), nullptr);
}

TEST(RegistryTest, RefusesBadRegistrations) {
  OpRegistry registry = DefaultRegistry();
  EXPECT_FALSE(registry.Register({"com.microsoft", "Gelu", 1}).ok());
  EXPECT_FALSE(registry.Register({"ai.onnx", "Add", 30}).ok());
  EXPECT_FALSE(registry.Register({"lib", "", 1}).ok());
  EXPECT_FALSE(registry.Register({"lib", "Mine", 0}).ok());
}

}  // namespace
}  // namespace graft
