#include "graft/ops/dim_math.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <random>
#include <vector>

#include "graft/ir/limits.h"
#include "gtest/gtest.h"

namespace graft {
namespace {

using Kind = DimExpr::Kind;
// Nothing stands for a run that fails.
using Number = std::optional<int64_t>;

class DimMathTest : public testing::Test {
 protected:
  Arena arena_;
  TypePool pool_{arena_};
  const DimMath math_{pool_};
  const Dim a_ = pool_.Symbol("a");
  const Dim b_ = pool_.Symbol("b");
  const Dim c_ = pool_.Symbol("c");
};

TEST_F(DimMathTest, EqualPolynomialsAreEqual) {
  const Dim square = math_.Mul(math_.Add(a_, b_), math_.Sub(a_, b_));
  EXPECT_TRUE(ProvablyEqual(square, math_.Sub(math_.Mul(a_, a_), math_.Mul(b_, b_))));
  EXPECT_TRUE(math_.Sub(math_.Add(a_, 3), a_).Is(3));
  EXPECT_EQ(ToString(math_.ExactDiv(square, math_.Add(b_, a_))), "a-b");
  EXPECT_EQ(ToString(math_.Product({4, b_, 3, a_})), "12*a*b");
  EXPECT_TRUE(math_.ExactDiv(math_.Add(a_, 1), a_).is_unknown());
  EXPECT_TRUE(math_.ExactDiv(a_, 2).is_unknown());
}

TEST_F(DimMathTest, QuotientsHaveOneForm) {
  const auto halve = [&](Dim x) { return math_.Add(math_.FloorDiv(math_.Sub(x, 1), 2), 1); };
  EXPECT_EQ(ToString(halve(halve(halve(a_)))), "(a+7)//8");
  EXPECT_EQ(ToString(math_.FloorDiv(math_.Add(math_.Mul(a_, 6), 5), 4)), "3*a//2+1");
  EXPECT_TRUE(math_.FloorDiv(-7, 2).Is(-4));
  EXPECT_TRUE(math_.FloorDiv(a_, 0).is_unknown());
}

TEST_F(DimMathTest, BoundsDecideMinAndMax) {
  EXPECT_EQ(ToString(math_.Min(a_, math_.Add(a_, b_))), "a");
  EXPECT_EQ(ToString(math_.Max(a_, 0)), "a");
  EXPECT_EQ(ToString(math_.Min(math_.Min(8, a_), 4)), "min(a,4)");
  EXPECT_EQ(ToString(math_.Min(math_.FloorDiv(math_.Add(a_, 1), 2), a_)), "(a+1)//2");
  EXPECT_EQ(UpperBound(math_.Mul(math_.Min(a_, 5), 3)), 15);
  EXPECT_TRUE(math_.ProvablyDifferent(math_.Mul(a_, 2), 1));
  EXPECT_FALSE(math_.ProvablyLessOrEqual(a_, math_.Mul(a_, b_)));
}

TEST_F(DimMathTest, BroadcastAbsorbs) {
  const Dim both = math_.Broadcast(b_, a_);
  EXPECT_EQ(ToString(both), "broadcast(a,b)");
  EXPECT_TRUE(ProvablyEqual(math_.Broadcast(both, a_), both));
  EXPECT_EQ(ToString(math_.Broadcast(a_, 1)), "a");
  EXPECT_EQ(ToString(math_.Broadcast(a_, 5)), "5");
  EXPECT_EQ(ToString(math_.Broadcast(math_.Min(a_, 1024), a_)), "a");
  EXPECT_EQ(ToString(math_.Broadcast(a_, math_.Add(b_, 2))), "b+2");
}

TEST_F(DimMathTest, GivesUpOnOverflowAndSize) {
  EXPECT_TRUE(math_.Add(INT64_MAX, 1).is_unknown());
  EXPECT_TRUE(math_.Mul(math_.Mul(a_, INT64_MAX), 2).is_unknown());
  EXPECT_TRUE(math_.FloorDiv(INT64_MIN, -1).is_unknown());
  EXPECT_TRUE(math_.Sub(Dim(), Dim()).is_unknown());
  Dim sum = 0;
  for (int i = 0; i < kMaxDimExprSize; ++i) sum = math_.Add(sum, pool_.NewSymbol());
  EXPECT_TRUE(sum.is_unknown());
}

Number Apply(Kind kind, Number a, Number b) {
  if (!a || !b) return std::nullopt;
  switch (kind) {
    case Kind::kSum:
      return *a + *b;
    case Kind::kProduct:
      return *a * *b;
    case Kind::kFloorDiv:
      if (*b == 0) return std::nullopt;
      return static_cast<int64_t>(std::floor(static_cast<double>(*a) / static_cast<double>(*b)));
    case Kind::kMin:
      return std::min(*a, *b);
    case Kind::kMax:
      return std::max(*a, *b);
    default:
      if (*a < 0 || *b < 0 || (*a != *b && *a != 1 && *b != 1)) return std::nullopt;
      return *a == 1 ? b : a;
  }
}

constexpr std::array<int64_t, 4> kSizes = {0, 1, 2, 7};
constexpr size_t kNumRuns = 64;  // Each of three symbols has each size.

Number Evaluate(Dim dim, size_t run) {
  if (dim.is_number()) return dim.number();
  const DimExpr& expr = *dim.expr();
  if (expr.kind == Kind::kSymbol) return kSizes[run >> 2 * (expr.name[0] - 'a') & 3];
  Number value = Evaluate(expr.operands[0], run);
  for (const Dim next : expr.operands.subspan(1))
    value = Apply(expr.kind, value, Evaluate(next, run));
  return value;
}

// An expression as DimMath made it, and its values as plain arithmetic gives them.
struct Sample {
  Dim dim;
  std::array<Number, kNumRuns> values;
};

Dim Build(const DimMath& math, Kind kind, Dim a, Dim b) {
  if (kind == Kind::kSum) return math.Add(a, b);
  if (kind == Kind::kProduct) return math.Mul(a, b);
  if (kind == Kind::kFloorDiv) return math.FloorDiv(a, b);
  if (kind == Kind::kMin) return math.Min(a, b);
  return kind == Kind::kMax ? math.Max(a, b) : math.Broadcast(a, b);
}

void CheckClaims(const DimMath& math, const Sample& x, const Sample& y) {
  const bool at_most = math.ProvablyLessOrEqual(x.dim, y.dim);
  const bool below = math.ProvablyLess(x.dim, y.dim);
  const bool differs = math.ProvablyDifferent(x.dim, y.dim);
  const Dim quotient = math.ExactDiv(x.dim, y.dim);
  for (size_t run = 0; run < kNumRuns; ++run) {
    if (!x.values[run] || !y.values[run]) continue;
    const int64_t a = *x.values[run];
    const int64_t b = *y.values[run];
    const bool holds =
        (!at_most || a <= b) && (!below || a < b) && (!differs || a != b) &&
        (quotient.is_unknown() || Apply(Kind::kProduct, Evaluate(quotient, run), b) == a);
    ASSERT_TRUE(holds) << ToString(x.dim) << " and " << ToString(y.dim) << " in run " << run;
  }
}

TEST_F(DimMathTest, AgreesWithEvaluation) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 300; ++round) {
    std::vector<Sample> samples;
    for (const Dim leaf : {a_, b_, c_, a_, Dim(-1), Dim(1), Dim(2), Dim(round % 9 - 2)}) {
      samples.push_back({leaf, {}});
      for (size_t run = 0; run < kNumRuns; ++run) samples.back().values[run] = Evaluate(leaf, run);
    }
    for (int step = 0; step < 24; ++step) {
      const Sample x = samples[random() % samples.size()];
      const Sample y = samples[random() % samples.size()];
      CheckClaims(math_, x, y);
      const auto kind = static_cast<Kind>(1 + random() % 6);
      Sample made{Build(math_, kind, x.dim, y.dim), {}};
      if (made.dim.is_unknown()) continue;
      const int64_t high = UpperBound(made.dim);
      bool is_small = true;
      for (size_t run = 0; run < kNumRuns; ++run) {
        const Number value = made.values[run] = Apply(kind, x.values[run], y.values[run]);
        if (!value) continue;
        ASSERT_TRUE(Evaluate(made.dim, run) == value && LowerBound(made.dim) <= *value &&
                    *value <= high)
            << ToString(made.dim) << " from " << ToString(x.dim) << " and " << ToString(y.dim)
            << " in run " << run;
        is_small = is_small && std::abs(*value) < 10000;
      }
      if (is_small) samples.push_back(made);
    }
  }
}

}  // namespace
}  // namespace graft
