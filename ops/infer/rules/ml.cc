// The operators of `ai.onnx.ml`.

#include <algorithm>

#include "graft/ops/infer/rules/rules.h"

namespace graft::internal {
namespace {

// Of a list of any kind; 0 if it is absent.
int64_t LengthOf(const ShapeContext& context, Attr name) {
  const Attribute* list = context.FindAttribute(name);
  if (list == nullptr) return 0;
  return static_cast<int64_t>(list->ints().size() + list->floats().size() + list->strings().size());
}

// The number of samples in the first input. A vector is one sample.
Dim Samples(const ShapeContext& context) {
  const Type& input = context.input(0);
  return input.rank() == 2 ? input.dim(0) : input.rank() == 1 ? Dim(1) : Dim();
}

ElementType LabelType(const ShapeContext& context) {
  return LengthOf(context, Attr::kClasslabelsStrings) > 0 ? ElementType::kString
                                                          : ElementType::kInt64;
}

void ArrayFeatureExtractor(ShapeContext& context) {
  if (context.input(0).rank() < 2) return;
  const Type& indices = context.input(1);
  DimList dims = DimsOf(context.input(0));
  dims.back() = indices.has_rank() ? context.math().Product(indices.dims()) : Dim();
  context.SetShape(0, dims);
}

void CastMap(ShapeContext& context) {
  const std::string_view to = context.StringAttr(Attr::kCastTo, "TO_FLOAT");
  if (to == "TO_FLOAT") context.SetElement(0, ElementType::kFloat);
  if (to == "TO_INT64") context.SetElement(0, ElementType::kInt64);
  if (to == "TO_STRING") context.SetElement(0, ElementType::kString);
}

// Strings become integers, and integers strings.
void CategoryMapper(ShapeContext& context) {
  const ElementType from = context.input(0).element();
  if (from == ElementType::kString) context.SetElement(0, ElementType::kInt64);
  if (from == ElementType::kInt64) context.SetElement(0, ElementType::kString);
  SameShape(context);
}

void LabelEncoder(ShapeContext& context) {
  if (context.version() < 2) return CategoryMapper(context);
  const Attribute* values = context.FindAttribute(Attr::kValuesTensor);
  if (values != nullptr && values->tensor()) context.SetElement(0, values->tensor()->element());
  if (LengthOf(context, Attr::kValuesFloats) > 0) context.SetElement(0, ElementType::kFloat);
  if (LengthOf(context, Attr::kValuesInt64s) > 0) context.SetElement(0, ElementType::kInt64);
  if (LengthOf(context, Attr::kValuesStrings) > 0) context.SetElement(0, ElementType::kString);
  SameShape(context);
}

void DictVectorizer(ShapeContext& context) {
  context.SetElement(0, context.input(0).inner().element());
}

void FeatureVectorizer(ShapeContext& context) {
  const absl::Span<const int64_t> widths = context.IntsAttr(Attr::kInputdimensions);
  Dim total = widths.empty() ? Dim() : Dim(0);
  for (const int64_t width : widths) total = context.math().Add(total, width);
  context.SetShape(0, {Samples(context), total});
}

void Classifier(ShapeContext& context) {
  context.SetElement(0, LabelType(context));
  context.SetShape(0, {Samples(context)});
  const int64_t classes = LengthOf(context, Attr::kClasslabelsStrings) +
                          LengthOf(context, Attr::kClasslabelsInts) +
                          LengthOf(context, Attr::kClasslabelsInt64s);
  Dim scores;  // An SVM's depend on its mode.
  if (context.op() == Op::kTreeEnsembleClassifier) scores = classes;
  if (context.op() == Op::kLinearClassifier) {
    const int64_t intercepts = LengthOf(context, Attr::kIntercepts);
    if (intercepts == classes || (intercepts == 1 && classes == 2)) scores = classes;
  }
  context.SetShape(1, {Samples(context), scores});
}

void Regressor(ShapeContext& context) {
  Dim targets = context.IntAttr(Attr::kTargets, 1);
  if (context.op() == Op::kTreeEnsemble || context.op() == Op::kTreeEnsembleRegressor) {
    const Attribute* listed = context.FindAttribute(Attr::kNTargets);
    targets = listed != nullptr ? Dim(listed->i()) : Dim();
  }
  context.SetShape(0, {Samples(context), targets});
}

void OneHotEncoder(ShapeContext& context) {
  if (!context.input(0).has_rank()) return;
  DimList dims = DimsOf(context.input(0));
  dims.push_back(
      std::max(LengthOf(context, Attr::kCatsInt64s), LengthOf(context, Attr::kCatsStrings)));
  context.SetShape(0, dims);
}

void ZipMap(ShapeContext& context) {
  TypePool& types = context.types();
  context.SetType(
      0, types.Sequence(types.Map(LabelType(context), types.Tensor(ElementType::kFloat, {}))));
}

}  // namespace

ShapeRule MlRule(Op op) {
  switch (op) {
    case Op::kArrayFeatureExtractor:
      return ArrayFeatureExtractor;
    case Op::kBinarizer:
    case Op::kImputer:
    case Op::kNormalizer:
    case Op::kScaler:
      return SameShape;
    case Op::kCastMap:
      return CastMap;
    case Op::kCategoryMapper:
      return CategoryMapper;
    case Op::kLabelEncoder:
      return LabelEncoder;
    case Op::kDictVectorizer:
      return DictVectorizer;
    case Op::kFeatureVectorizer:
      return FeatureVectorizer;
    case Op::kLinearClassifier:
    case Op::kSVMClassifier:
    case Op::kTreeEnsembleClassifier:
      return Classifier;
    case Op::kLinearRegressor:
    case Op::kSVMRegressor:
    case Op::kTreeEnsemble:
    case Op::kTreeEnsembleRegressor:
      return Regressor;
    case Op::kOneHotEncoder:
      return OneHotEncoder;
    case Op::kZipMap:
      return ZipMap;
    default:
      return nullptr;
  }
}

}  // namespace graft::internal
