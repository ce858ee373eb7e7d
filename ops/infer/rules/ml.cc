// The operators of `ai.onnx.ml`.

#include <algorithm>

#include "graft/ops/infer/rules/rules.h"
#include "graft/ops/views/ml_operators.h"

namespace graft::internal {
namespace {

// The number of samples in the first input. A vector is one sample.
Dim Samples(const ShapeContext& context) {
  const Type& input = context.input(0);
  return input.rank() == 2 ? input.dim(0) : input.rank() == 1 ? Dim(1) : Dim();
}

ElementType LabelType(const ShapeContext& context) {
  return ZipMapOp(context).classlabels_strings().empty() ? ElementType::kInt64
                                                         : ElementType::kString;
}

void ArrayFeatureExtractor(ShapeContext& context) {
  if (context.input(0).rank() < 2) return;
  const Type& indices = context.input(1);
  DimList dims = DimsOf(context.input(0));
  dims.back() = indices.has_rank() ? context.math().Product(indices.dims()) : Dim();
  context.SetShape(0, dims);
}

void CastMap(ShapeContext& context) {
  const std::string_view to = CastMapOp(context).cast_to();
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
  const LabelEncoderOp encoder(context);
  if (const Tensor* values = encoder.values_tensor()) context.SetElement(0, values->element());
  if (!encoder.values_floats().empty()) context.SetElement(0, ElementType::kFloat);
  if (!encoder.values_int64s().empty()) context.SetElement(0, ElementType::kInt64);
  if (!encoder.values_strings().empty()) context.SetElement(0, ElementType::kString);
  SameShape(context);
}

void DictVectorizer(ShapeContext& context) {
  context.SetElement(0, context.input(0).inner().element());
}

void FeatureVectorizer(ShapeContext& context) {
  const IntSpan widths = FeatureVectorizerOp(context).inputdimensions();
  Dim total = widths.empty() ? Dim() : Dim(0);
  for (const int64_t width : widths) total = context.math().Add(total, width);
  context.SetShape(0, {Samples(context), total});
}

void Classifier(ShapeContext& context) {
  context.SetElement(0, LabelType(context));
  context.SetShape(0, {Samples(context)});
  const LinearClassifierOp linear(context);
  const auto classes =
      static_cast<int64_t>(linear.classlabels_strings().size() + linear.classlabels_ints().size() +
                           TreeEnsembleClassifierOp(context).classlabels_int64s().size());
  Dim scores;  // An SVM's depend on its mode.
  if (context.op() == Op::kTreeEnsembleClassifier) scores = classes;
  if (context.op() == Op::kLinearClassifier) {
    const auto intercepts = static_cast<int64_t>(linear.intercepts().size());
    if (intercepts == classes || (intercepts == 1 && classes == 2)) scores = classes;
  }
  context.SetShape(1, {Samples(context), scores});
}

void Regressor(ShapeContext& context) {
  Dim targets = LinearRegressorOp(context).targets();
  if (context.op() == Op::kTreeEnsemble || context.op() == Op::kTreeEnsembleRegressor) {
    const TreeEnsembleOp trees(context);
    targets = trees.has_n_targets() ? Dim(trees.n_targets()) : Dim();
  }
  context.SetShape(0, {Samples(context), targets});
}

void OneHotEncoder(ShapeContext& context) {
  if (!context.input(0).has_rank()) return;
  DimList dims = DimsOf(context.input(0));
  const OneHotEncoderOp op(context);
  dims.push_back(static_cast<int64_t>(std::max(op.cats_int64s().size(), op.cats_strings().size())));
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
