// Names, element types, types, tensors and attributes.

#include <cmath>

#include "graft/ir/constants.h"
#include "graft/ir/model.h"
#include "graft/ir/strings.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

TEST(Names, EveryStandardOneIsFoundAgain) {
  for (int i = static_cast<int>(Op::kReturn) + 1; i < kNumOps; ++i) {
    const auto op = static_cast<Op>(i);
    EXPECT_EQ(OpNamed(DomainOf(op), NameOf(op)), op) << NameOf(op);
  }
  for (int i = 1; i < static_cast<int>(Attr::kCount); ++i) {
    EXPECT_EQ(AttrNamed(NameOf(static_cast<Attr>(i))), static_cast<Attr>(i));
  }
  EXPECT_EQ(OpNamed("ai.onnx", "Relu"), Op::kRelu);
  EXPECT_EQ(OpNamed("mine", "Relu"), Op::kOther);
  EXPECT_EQ(OpNamed("", "Scaler"), Op::kOther);
  EXPECT_EQ(OpNamed("", "Return"), Op::kOther);
}

TEST(Strings, PrintableKeepsTextAndEscapesTheRest) {
  EXPECT_EQ(Printable("gr\xc3\xb6\xc3\x9f"
                      "e"),
            "gr\xc3\xb6\xc3\x9f"
            "e");
  EXPECT_EQ(Printable("\x1b[2J\n"), "\\x1b[2J\\x0a");
  EXPECT_EQ(Printable("\xc2\x9b\xff\xe2\x82"), "\\xc2\\x9b\\xff\\xe2\\x82");
}

TEST(HalfFloats, EveryNumberComesBackAndTiesGoToEven) {
  for (uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const double low = Float16ToFloat(bits);
    const double middle = (low + Float16ToFloat(bits + 1)) / 2;
    ASSERT_EQ(ToFloat16(-low), bits | 0x8000);
    ASSERT_EQ(ToFloat16(middle), bits + bits % 2);
    ASSERT_EQ(ToFloat16(std::nextafter(middle, 0)), bits);
    ASSERT_EQ(ToFloat16(std::nextafter(middle, 1e9)), bits + 1);
    ASSERT_EQ(ToBfloat16(Bfloat16ToFloat(bits)), bits);
  }
  EXPECT_EQ(Float16ToFloat(0x3c00), 1.0F);
  EXPECT_EQ(Float16ToFloat(1), 0x1p-24F);
  EXPECT_EQ(ToFloat16(65520), 0x7c00);
  EXPECT_EQ(ToBfloat16(1e300), 0x7f80);
  EXPECT_TRUE(std::isnan(Float16ToFloat(ToFloat16(NAN))));
}

TEST(Types, AreInternedButUnknownDimsProveNothing) {
  Model model;
  TypePool& types = model.types();
  const Type& named = types.Tensor(ElementType::kFloat, {types.Symbol("n"), 3});
  const Type& vague = types.Tensor(ElementType::kFloat, {Dim(), 3});
  EXPECT_EQ(&named, &types.Tensor(ElementType::kFloat, {types.Symbol("n"), 3}));
  EXPECT_NE(&types.Tensor(ElementType::kFloat, {}), &types.UnrankedTensor(ElementType::kFloat));
  EXPECT_TRUE(ProvablySameShape(named, named));
  EXPECT_FALSE(ProvablySameShape(vague, vague));
  EXPECT_FALSE(ProvablyEqual(types.NewSymbol(), types.NewSymbol()));
  EXPECT_EQ(ToString(Model().types().Import(types.Sequence(named)).inner().dim(1)), "3");
}

TEST(Tensors, CountsStayWithinTheLimits) {
  EXPECT_EQ(CountElements({}), 1);
  EXPECT_EQ(CountElements({3, 0, 2}), 0);
  EXPECT_EQ(CountElements({-1}), std::nullopt);
  EXPECT_EQ(CountElements({0, int64_t{1} << 40, int64_t{1} << 40}), std::nullopt);
}

TEST(Tensors, EqualityIsByBits) {
  Model model;
  const auto scalar = [&](double number) {
    return &TensorOfNumbers(model, ElementType::kFloat, {}, {number});
  };
  EXPECT_TRUE(SameTensor(*scalar(NAN), *scalar(NAN)));
  EXPECT_FALSE(SameTensor(*scalar(0.0), *scalar(-0.0)));
  EXPECT_FALSE(SameTensor(*scalar(1), TensorOfNumbers(model, ElementType::kFloat, {1}, {1})));
  EXPECT_FALSE(
      SameValue(Attribute::Float(Attr::kAlpha, 0.0F), Attribute::Float(Attr::kAlpha, -0.0F)));
}

TEST(Tensors, UnalignedDataIsLoadedAligned) {
  Model model;
  alignas(8) static constexpr char kBytes[] = {0, 5, 0, 0, 0};
  TensorSpec spec;
  spec.element = ElementType::kInt32;
  spec.bytes = kBytes + 1;
  const TensorData data = model.NewTensor(spec).Load().value();
  EXPECT_EQ(reinterpret_cast<uintptr_t>(data.bytes().data()) % 4, 0U);
  EXPECT_EQ(data.as<int32_t>()[0], 5);
}

TEST(Tensors, IntsRefusesFloatsAndHugeUnsigned) {
  Model model;
  EXPECT_EQ(IntsOf(TensorOfInts(model, ElementType::kInt8, {2}, {-3, 4})), (IntList{-3, 4}));
  EXPECT_EQ(IntsOf(TensorOfInts(model, ElementType::kFloat, {}, {1})), std::nullopt);
  EXPECT_EQ(IntsOf(TensorOfInts(model, ElementType::kUint64, {}, {-1})), std::nullopt);
}

}  // namespace
}  // namespace graft
