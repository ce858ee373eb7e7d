// Dims and types as messages show them.

#include <string>

#include "graft/ir/strings.h"
#include "graft/ir/type.h"

namespace graft {
namespace {

using Kind = DimExpr::Kind;

bool IsOperation(Dim dim, Kind kind) { return dim.is_symbolic() && dim.expr()->kind == kind; }

std::string Bracketed(Dim dim, bool needed) {
  return needed ? StrCat("(", ToString(dim), ")") : ToString(dim);
}

std::string SumToString(Dims terms) {
  std::string text;
  for (const Dim term : terms) {
    const std::string next = ToString(term);
    // A minus takes in all of "a//b", where it had bound to "a" alone.
    const bool can_subtract = next.rfind('-', 0) == 0 && !IsOperation(term, Kind::kFloorDiv);
    StrAppend(text, text.empty() || can_subtract ? "" : "+", next);
  }
  return text;
}

std::string ProductToString(Dims factors) {
  std::string text;
  if (factors.size() > 1 && factors[0].Is(-1)) {
    text = "-";
    factors.remove_prefix(1);
  }
  const char* separator = "";
  for (const Dim factor : factors) {
    const bool binds_looser =
        IsOperation(factor, Kind::kSum) || IsOperation(factor, Kind::kFloorDiv);
    StrAppend(text, std::exchange(separator, "*"), Bracketed(factor, binds_looser));
  }
  return text;
}

std::string QuotientToString(Dim dividend, Dim divisor) {
  const bool is_compound = divisor.is_symbolic() && divisor.expr()->kind != Kind::kSymbol;
  return StrCat(Bracketed(dividend, IsOperation(dividend, Kind::kSum)), "//",
                Bracketed(divisor, is_compound));
}

// Nests to two arguments a call.
std::string CallToString(std::string_view function, Dims arguments) {
  if (arguments.size() == 1) return ToString(arguments[0]);
  return StrCat(function, "(", ToString(arguments[0]), ",",
                CallToString(function, arguments.subspan(1)), ")");
}

std::string TensorToString(const Type& type) {
  std::string text(NameOf(type.element()));
  if (type.rank() == 0) return text;
  const char* separator = "";
  text += '[';
  for (const Dim dim : type.dims()) StrAppend(text, std::exchange(separator, ","), ToString(dim));
  return text + ']';
}

}  // namespace

std::string ToString(Dim dim) {
  if (dim.is_unknown()) return "?";
  if (dim.is_number()) return StrCat(dim.number());
  const DimExpr& expr = *dim.expr();
  switch (expr.kind) {
    case Kind::kSymbol:
      return expr.has_unnamed_symbol ? StrCat("?", expr.id) : Printable(expr.name);
    case Kind::kSum:
      return SumToString(expr.operands);
    case Kind::kProduct:
      return ProductToString(expr.operands);
    case Kind::kFloorDiv:
      return QuotientToString(expr.operands[0], expr.operands[1]);
    case Kind::kMin:
      return CallToString("min", expr.operands);
    case Kind::kMax:
      return CallToString("max", expr.operands);
    case Kind::kBroadcast:
      return CallToString("broadcast", expr.operands);
  }
  return "?";
}

std::string ToString(const Type& type) {
  switch (type.kind()) {
    case Type::Kind::kUnknown:
      break;
    case Type::Kind::kTensor:
      return TensorToString(type);
    case Type::Kind::kSparseTensor:
      return StrCat("sparse_tensor(", TensorToString(type), ")");
    case Type::Kind::kSequence:
      return StrCat("seq(", ToString(type.inner()), ")");
    case Type::Kind::kMap:
      return StrCat("map(", NameOf(type.element()), ",", ToString(type.inner()), ")");
    case Type::Kind::kOptional:
      return StrCat("optional(", ToString(type.inner()), ")");
    case Type::Kind::kOpaque:
      return StrCat("opaque(", Printable(type.opaque_domain()), ",", Printable(type.opaque_name()),
                    ")");
  }
  return "?";
}

}  // namespace graft
