#include "graft/tests/properties/random_model.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/access.h"
#include "graft/ir/hash.h"
#include "graft/ir/strings.h"

namespace graft::testing {
namespace {

using Kind = Attribute::Kind;

constexpr int kMaxDepth = 2;
constexpr std::string_view kAwkwardTexts[] = {
    "x",   "float", "seq", "inf",  "0",    "/a/b.c:0", "two words", "größe", "\"",       "\\",
    "# ?", "\\x41", "\n",  "\r\n", "\x1b", "\xff",     {"\0", 1},   "...",   "undefined"};
constexpr std::string_view kDomains[] = {"", "com.example", "my-org.x", "a..b"};

// Each random number is drawn in a statement of its own, since the order of arguments is not fixed.
class Generator {
 public:
  Generator(uint64_t seed, Model& model) : state_(Mix(seed, 1)), model_(model) {}

  void FillModel() {
    model_.set_ir_version(10 + Below(4));
    model_.opsets() = RandomOpsets();
    ModelInfo& info = model_.info();
    for (auto* text :
         {&info.producer_name, &info.producer_version, &info.domain, &info.doc_string}) {
      if (OneIn(3)) *text = Text();
    }
    if (OneIn(3)) info.model_version = Integer();
    for (int i = Below(3); i > 0; --i) info.metadata.push_back({FreshName(), Text()});
    for (int i = Below(3); i > 0; --i) AddFunction();
    FillGraph(model_.graph(), {});
    Access::SetSettled(model_, true);
  }

 private:
  uint64_t Next() { return Mix(state_ += 0x9e3779b97f4a7c15, 0); }
  int Below(size_t bound) { return static_cast<int>(Next() % bound); }
  bool OneIn(int count) { return Below(count) == 0; }
  template <typename Items>
  auto Pick(const Items& items) {
    return items[Below(std::size(items))];
  }
  template <typename Make>
  auto ListOf(int max_size, const Make& make) {
    std::vector<decltype(make())> items(Below(max_size + 1));
    for (auto& item : items) item = make();
    return items;
  }

  int64_t Integer() {
    constexpr int64_t kEdges[] = {0, 1, -1, INT64_MIN, INT64_MAX};
    return OneIn(2) ? Pick(kEdges) : static_cast<int64_t>(Next());
  }

  // Text does not carry the payload of a NaN.
  template <typename T>
  T Real() {
    using Limits = std::numeric_limits<T>;
    constexpr T kEdges[] = {0,
                            -T{0},
                            1,
                            -Limits::infinity(),
                            T{16777216},
                            Limits::max(),
                            Limits::denorm_min(),
                            Limits::quiet_NaN()};
    const uint64_t bits = Next();
    T number;
    std::memcpy(&number, &bits, sizeof number);
    return OneIn(2) || std::isnan(number) ? Pick(kEdges) : number;
  }

  std::string_view Text() { return OneIn(8) ? "" : Pick(kAwkwardTexts); }

  // No two are the same. The first of each text has no suffix.
  std::string_view FreshName() {
    const size_t index = OneIn(2) ? 0 : Below(std::size(kAwkwardTexts));
    const int count = name_counts_[index]++;
    return model_.arena().Copy(StrCat(kAwkwardTexts[index], count > 0 ? StrCat("_", count) : ""));
  }

  Opsets RandomOpsets() {
    Opsets opsets;
    for (const std::string_view domain : kDomains) opsets.Set(domain, 1 + Below(20));
    return opsets;
  }

  ElementType Element() { return static_cast<ElementType>(1 + Below(kNumElementTypes - 1)); }

  const Type& RandomType(int depth = 0) {
    TypePool& types = model_.types();
    const ElementType element = Element();
    const std::vector<Dim> dims = ListOf(3, [&] {
      return OneIn(3) ? Dim() : OneIn(2) ? Dim(Below(9)) : types.Symbol(Pick(kAwkwardTexts));
    });
    switch (Below(depth < kMaxDepth ? 12 : 2)) {
      case 1:
        return types.UnrankedTensor(element);
      case 2:
        return types.SparseTensor(element, Dims(dims));
      case 3:
        return types.Sequence(RandomType(depth + 1));
      case 4:
        return types.Optional(RandomType(depth + 1));
      case 5:
        return types.Map(ElementType::kInt64, RandomType(depth + 1));
      case 6:
        return types.Opaque("com.example", Pick(kAwkwardTexts));
      default:
        return types.Tensor(element, dims);
    }
  }

  template <typename T>
  void FillWithReals(std::string& bytes) {
    for (size_t i = 0; i < bytes.size(); i += sizeof(T)) {
      const T number = Real<T>();
      std::memcpy(&bytes[i], &number, sizeof number);
    }
  }

  const Tensor& TensorOf(ElementType element, const std::vector<int64_t>& dims) {
    const int64_t count = CountElements(dims).value_or(0);
    if (element == ElementType::kString) {
      std::vector<std::string_view> strings(count);
      for (std::string_view& text : strings) text = Text();
      TensorSpec spec;
      spec.element = element;
      spec.dims = dims;
      spec.strings = model_.arena().Copy<std::string_view>(strings);
      return model_.NewTensor(spec);
    }
    std::string bytes(BytesOf(element, count), '\0');
    for (char& byte : bytes)
      byte = static_cast<char>(Below(element == ElementType::kBool ? 2 : 256));
    if (element == ElementType::kFloat || element == ElementType::kComplex64) {
      FillWithReals<float>(bytes);
    } else if (element == ElementType::kDouble || element == ElementType::kComplex128) {
      FillWithReals<double>(bytes);
    }
    return model_.NewTensor(element, dims, bytes.data());
  }

  const Tensor& RandomTensor(bool is_sparse) {
    const ElementType element = Element();
    if (!is_sparse) {
      if (OneIn(200)) return TensorOf(element, {5000});
      return TensorOf(element, ListOf(3, [&] { return int64_t{Below(4)}; }));
    }
    constexpr int64_t kDims[] = {3, 4};
    constexpr int64_t kIndices[] = {1, 7};
    TensorSpec spec;
    spec.element = element;
    spec.dims = kDims;
    spec.sparse_values = &TensorOf(element, {2});
    spec.sparse_indices = &model_.NewTensor(ElementType::kInt64, {2}, kIndices);
    return model_.NewTensor(spec);
  }

  Graph& RandomSubgraph(Graph& parent, const std::vector<Value*>& visible) {
    Graph& graph = parent.NewSubgraph();
    FillGraph(graph, visible);
    return graph;
  }

  Attribute RandomAttribute(Graph& graph, const std::vector<Value*>& visible) {
    const std::string_view name = FreshName();
    auto kind = static_cast<Kind>(1 + Below(static_cast<size_t>(Kind::kTypes)));
    if (graph.function() != nullptr && !graph.inputs().empty() && OneIn(5)) {
      return Attribute::Reference(name, kind, Pick(kAwkwardTexts));
    }
    if (graph.depth() >= kMaxDepth && (kind == Kind::kGraph || kind == Kind::kGraphs)) {
      kind = Kind::kInt;
    }
    const bool is_sparse = kind == Kind::kSparseTensor || kind == Kind::kSparseTensors;
    Arena& arena = model_.arena();
    switch (kind) {
      case Kind::kFloat:
        return Attribute::Float(name, Real<float>());
      case Kind::kString:
        return Attribute::String(name, Text());
      case Kind::kTensor:
      case Kind::kSparseTensor:
        return Attribute::OfTensor(name, RandomTensor(is_sparse));
      case Kind::kGraph:
        return Attribute::OfGraph(name, RandomSubgraph(graph, visible));
      case Kind::kType:
        return Attribute::OfType(name, RandomType());
      case Kind::kFloats:
        return Attribute::Floats(name, ListOf(3, [&] { return Real<float>(); })).CopyTo(arena);
      case Kind::kInts:
        return Attribute::Ints(name, ListOf(3, [&] { return Integer(); })).CopyTo(arena);
      case Kind::kStrings:
        return Attribute::Strings(name, ListOf(3, [&] { return Text(); })).CopyTo(arena);
      case Kind::kTensors:
      case Kind::kSparseTensors:
        return Attribute::OfTensors(name, ListOf(2, [&] { return &RandomTensor(is_sparse); }),
                                    is_sparse)
            .CopyTo(arena);
      case Kind::kGraphs:
        return Attribute::OfGraphs(name, ListOf(2, [&] { return &RandomSubgraph(graph, visible); }))
            .CopyTo(arena);
      case Kind::kTypes:
        return Attribute::OfTypes(name, ListOf(2, [&] { return &RandomType(); })).CopyTo(arena);
      default:
        return Attribute::Int(name, Integer());
    }
  }

  const OpName& RandomOpName() {
    if (!callable_.empty() && OneIn(4)) return Pick(callable_)->name();
    if (OneIn(2)) return model_.OpNameOf(OneIn(2) ? Op::kAdd : Op::kLoop);
    const std::string_view domain = Pick(kDomains);
    const std::string_view overload = OneIn(4) ? Text() : "";
    return model_.OpNameOf(domain, FreshName(), overload);
  }

  void AddNode(Graph& graph, std::vector<Value*>& visible) {
    Node& node = graph.InsertNode(nullptr, RandomOpName(), 0, 0);
    if (OneIn(2)) node.set_name(FreshName());
    node.SetInputs(
        ListOf(3, [&] { return visible.empty() || OneIn(6) ? nullptr : Pick(visible); }));
    for (int i = Below(3); i > 0; --i) node.SetAttribute(RandomAttribute(graph, visible));
    node.ResizeOutputs(OneIn(3) ? Below(4) : 1);
    for (size_t i = 0; i < node.num_outputs(); ++i) {
      if (OneIn(8)) continue;
      Value& result = node.NewOutput(i);
      result.set_name(FreshName());
      if (OneIn(3)) result.set_declared_type(&RandomType());
      visible.push_back(&result);
    }
  }

  void FillGraph(Graph& graph, std::vector<Value*> visible) {
    const bool is_body = graph.function() != nullptr && graph.parent() == nullptr;
    if (!is_body) graph.set_name(FreshName());
    const auto port_type = [&] { return is_body || OneIn(6) ? nullptr : &RandomType(); };
    for (int i = Below(6); i > 0; --i) {
      const std::string_view name = FreshName();
      Value& input = graph.AddInput(name, port_type());
      if (!is_body && OneIn(5)) graph.SetInitializer(input, RandomTensor(/*is_sparse=*/false));
      visible.push_back(&input);
    }
    for (int i = is_body ? 0 : Below(4); i > 0; --i) {
      const std::string_view name = FreshName();
      visible.push_back(&graph.AddInitializer(RandomTensor(OneIn(8)), name));
    }
    for (int i = Below(graph.depth() == 0 ? 10 : 4); i > 0; --i) AddNode(graph, visible);
    for (int i = visible.empty() ? 0 : Below(3); i > 0; --i) {
      Value* output = Pick(visible);
      graph.AddOutput(output, output->name(), port_type());
    }
  }

  void AddFunction() {
    const std::string_view overload = Text();
    Function& function = *model_.AddFunction(model_.OpNameOf("lib", FreshName(), overload));
    function.opsets = RandomOpsets();
    if (OneIn(3)) function.doc_string = Text();
    for (int i = Below(3); i > 0; --i) function.attribute_names.emplace_back(FreshName());
    for (int i = Below(3); i > 0; --i) function.AddDefault(RandomAttribute(function.body(), {}));
    FillGraph(function.body(), {});
    callable_.push_back(&function);
  }

  uint64_t state_;
  Model& model_;
  int name_counts_[std::size(kAwkwardTexts)] = {};
  std::vector<const Function*> callable_;
};

}  // namespace

std::unique_ptr<Model> RandomModel(uint64_t seed) {
  auto model = std::make_unique<Model>();
  Generator(seed, *model).FillModel();
  return model;
}

}  // namespace graft::testing
