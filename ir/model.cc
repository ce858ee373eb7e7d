#include "graft/ir/model.h"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <deque>
#include <tuple>
#include <type_traits>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/access.h"
#include "graft/ir/hash.h"
#include "graft/ir/hash_table.h"
#include "graft/ir/rider_contents.h"

namespace graft {
namespace {

// A tensor of at most this many bytes is cheaper to keep in the arena than to count.
constexpr uint64_t kMaxArenaTensor = 512;

uint64_t CaptureKey(const Graph& graph, const Value& value) {
  return uint64_t{graph.id()} << 32 | value.id();
}

// Hands out room for one kind of object from runs of the arena. Objects made in order then lie at a
// fixed stride, which the processor prefetches: a walk over the nodes otherwise misses at each one.
template <typename T>
class Slab {
 public:
  T* Take(Arena& arena, size_t made_so_far) {
    if (next_ == end_) {
      const size_t count = std::clamp<size_t>(made_so_far, 8, 512);
      next_ = arena.AllocateArray<T>(count);
      end_ = next_ + count;
    }
    return next_++;
  }

 private:
  T* next_ = nullptr;
  T* end_ = nullptr;
};

}  // namespace

struct Model::Tables {
  struct BlobSlot {
    std::shared_ptr<const Blob> blob;
    uint32_t num_holders = 0;
  };

  // Most subgraphs capture a few values. In one table for all graphs, each would miss the cache.
  struct FewCaptures {
    struct Entry {
      uint32_t value_id = 0;
      Capture capture;  // Free while it has no uses.
    };
    Entry entries[3];
    bool has_more = false;
  };

  std::tuple<Slab<Node>, Slab<Value>> slabs;
  OpName* standard_names[kNumOps] = {};
  HashTable<OpName*> other_names;
  uint32_t num_op_names = 0;
  std::deque<Function> functions;
  std::vector<BlobSlot> blobs;
  std::vector<std::shared_ptr<const void>> retained;
  std::deque<FewCaptures> few_captures;  // By the graph's id.
  absl::flat_hash_map<uint64_t, Capture> more_captures;
};

int64_t Opsets::VersionOf(std::string_view domain) const {
  // Runtimes take the last of several imports of one domain.
  for (auto entry = imports.rbegin(); entry != imports.rend(); ++entry) {
    if (CanonicalDomain(entry->domain) == CanonicalDomain(domain)) return entry->version;
  }
  return 0;
}

void Opsets::Set(std::string_view domain, int64_t version) {
  bool found = false;
  for (Import& entry : imports) {
    if (CanonicalDomain(entry.domain) != CanonicalDomain(domain)) continue;
    entry.version = version;
    found = true;
  }
  if (!found) imports.push_back({std::string(domain), version});
}

void Function::AddDefault(const Attribute& attribute) {
  Model& model = body_->model();
  for (const Tensor* tensor : attribute.tensors()) model.Hold(*tensor);
  defaults_.push_back(attribute.CopyTo(model.arena()));
}

Model::Model() : types_(arena_), tables_(std::make_unique<Tables>()) {
  graph_ = &NewGraph(nullptr, nullptr);
}

Model::~Model() = default;

Function* Model::AddFunction(const OpName& name) {
  if (name.function != nullptr) return nullptr;
  Graph& body = NewGraph(nullptr, nullptr);
  Function& function = tables_->functions.emplace_back(name, body);
  body.function_ = const_cast<OpName&>(name).function = &function;
  functions_.push_back(&function);
  return &function;
}

void Model::RemoveFunctionsIf(absl::FunctionRef<bool(const Function&)> should_remove) {
  const auto removed =
      std::stable_partition(functions_.begin(), functions_.end(),
                            [&](const Function* function) { return !should_remove(*function); });
  for (auto function = removed; function != functions_.end(); ++function) {
    for (const Attribute& attribute : (*function)->defaults()) {
      for (const Tensor* tensor : attribute.tensors()) Release(*tensor);
      for (Graph* graph : attribute.graphs()) graph->Erase();
    }
    (*function)->body().Erase();
    const_cast<OpName&>((*function)->name()).function = nullptr;
  }
  functions_.erase(removed, functions_.end());
}

const OpName& Model::OpNameOf(Op op) {
  OpName*& name = tables_->standard_names[static_cast<size_t>(op)];
  if (name == nullptr) {
    name = arena_.New<OpName>(DomainOf(op), NameOf(op), std::string_view(), op,
                              tables_->num_op_names++);
  }
  return *name;
}

const OpName& Model::OpNameOf(std::string_view domain, std::string_view type,
                              std::string_view overload) {
  domain = CanonicalDomain(domain);
  const Op op = overload.empty() ? OpNamed(domain, type) : Op::kOther;
  if (op != Op::kOther) return OpNameOf(op);
  OpName*& name = tables_->other_names.FindOrInsert(
      MixBytes(MixBytes(MixBytes(0, domain), type), overload), [&](const OpName* known) {
        return known->type == type && known->domain == domain && known->overload == overload;
      });
  if (name == nullptr) {
    name = arena_.New<OpName>(arena_.Copy(domain), arena_.Copy(type), arena_.Copy(overload), op,
                              tables_->num_op_names++);
  }
  return *name;
}

const Tensor& Model::NewTensor(const TensorSpec& spec) {
  assert(CountElements(spec.dims).has_value());
  Tensor& tensor = *arena_.New<Tensor>();
  tensor.model_ = this;
  tensor.type_ = &types_.StaticTensor(spec.element, spec.dims);
  tensor.dims_ = arena_.Copy(spec.dims).data();
  tensor.resident_ = spec.bytes;
  tensor.byte_size_ = spec.sparse_values != nullptr ? 0 : BytesOf(spec.element, tensor.count());
  tensor.rider_ = spec.rider;
  if (spec.blob == nullptr && spec.strings.empty() && spec.sparse_values == nullptr &&
      spec.name.empty() && !spec.is_external && spec.external_data.empty()) {
    return tensor;
  }
  int64_t slot = -1;
  if (spec.blob != nullptr) {
    slot = static_cast<int64_t>(tables_->blobs.size());
    tables_->blobs.push_back({spec.blob});
    if (const char* bytes = spec.blob->resident()) tensor.resident_ = bytes + spec.blob_offset;
  }
  tensor.details_ = arena_.New<Tensor::Details>(slot, spec.blob_offset, spec.strings,
                                                spec.sparse_values, spec.sparse_indices, spec.name,
                                                spec.external_data, spec.is_external);
  return tensor;
}

const Tensor& Model::NewTensor(ElementType element, absl::Span<const int64_t> dims,
                               const void* bytes) {
  const uint64_t size = BytesOf(element, CountElements(dims).value_or(0));
  TensorSpec spec;
  spec.element = element;
  spec.dims = dims;
  if (size <= kMaxArenaTensor) {
    spec.bytes = arena_.Copy(std::string_view(static_cast<const char*>(bytes), size)).data();
  } else {
    auto buffer = std::make_shared<Buffer>(size);
    std::memcpy(buffer->data(), bytes, size);
    spec.blob = std::move(buffer);
  }
  return NewTensor(spec);
}

const Tensor& Model::ImportTensor(const Tensor& foreign) {
  if (foreign.model_ == this) return foreign;
  TensorSpec spec = foreign.spec();
  if (spec.bytes != nullptr) {
    spec.bytes = arena_.Copy(std::string_view(spec.bytes, foreign.byte_size())).data();
  }
  const absl::Span<std::string_view> strings = arena_.Copy(spec.strings);
  for (std::string_view& text : strings) text = arena_.Copy(text);
  spec.strings = strings;
  const absl::Span<Property> reference = arena_.Copy(spec.external_data);
  for (Property& entry : reference) {
    entry = {arena_.Copy(entry.key), arena_.Copy(entry.value), entry.rider.CopyTo(arena_)};
  }
  spec.external_data = reference;
  if (spec.sparse_values != nullptr) spec.sparse_values = &ImportTensor(*spec.sparse_values);
  if (spec.sparse_indices != nullptr) spec.sparse_indices = &ImportTensor(*spec.sparse_indices);
  spec.name = arena_.Copy(spec.name);
  spec.rider = spec.rider.CopyTo(arena_);
  return NewTensor(spec);
}

void Model::Hold(const Tensor& tensor) {
  const Tensor::Details& details = tensor.details();
  if (details.blob_slot >= 0) ++tables_->blobs[static_cast<size_t>(details.blob_slot)].num_holders;
  if (details.sparse_values != nullptr) Hold(*details.sparse_values);
  if (details.sparse_indices != nullptr) Hold(*details.sparse_indices);
}

void Model::Release(const Tensor& tensor) {
  const Tensor::Details& details = tensor.details();
  if (details.sparse_values != nullptr) Release(*details.sparse_values);
  if (details.sparse_indices != nullptr) Release(*details.sparse_indices);
  if (details.blob_slot < 0) return;
  Tables::BlobSlot& slot = tables_->blobs[static_cast<size_t>(details.blob_slot)];
  if (--slot.num_holders > 0) return;
  slot.blob = nullptr;
  tensor.resident_ = nullptr;
}

const std::shared_ptr<const Blob>& Model::BlobAt(int64_t slot) const {
  return tables_->blobs[static_cast<size_t>(slot)].blob;
}

void Model::Retain(std::shared_ptr<const void> owner) {
  tables_->retained.push_back(std::move(owner));
}

Graph& Model::NewGraph(Graph* parent, Function* function) {
  Graph& graph = *new (arena_.AllocateArray<Graph>(1)) Graph();
  graph.model_ = this;
  graph.function_ = function;
  graph.parent_ = parent;
  graph.id_ = graph_capacity_++;
  graph.depth_ = static_cast<int16_t>(parent != nullptr ? parent->depth_ + 1 : 0);
  Node& sentinel = NewNode(graph, OpNameOf(Op::kReturn));
  sentinel.next_ = sentinel.previous_ = graph.return_ = &sentinel;
  sentinel.order_ = UINT64_MAX;
  return graph;
}

template <typename T>
T& Model::Construct(Slots<T>& slots) {
  if (slots.reusable.empty()) {
    T& fresh = *new (std::get<Slab<T>>(tables_->slabs).Take(arena_, slots.capacity)) T();
    fresh.id_ = slots.capacity++;
    return fresh;
  }
  T* old = slots.reusable.back();
  slots.reusable.pop_back();
  const uint32_t id = old->id_;
  const uint32_t generation = old->generation_ + 1;
  if constexpr (std::is_same_v<T, Node>) {
    // The new node also takes over the room of the old one's lists.
    const auto lists = std::tuple(old->inputs_, old->outputs_, old->attributes_);
    new (old) Node();
    std::tie(old->inputs_, old->outputs_, old->attributes_) = lists;
    old->inputs_.Truncate(0);
    old->outputs_.Truncate(0);
    old->attributes_.Truncate(0);
  } else {
    new (old) T();
  }
  old->id_ = id;
  old->generation_ = generation;
  return *old;
}

Node& Model::NewNode(Graph& graph, const OpName& op) {
  Node& node = Construct(nodes_);
  node.graph_ = &graph;
  node.op_name_ = &op;
  node.op_ = op.op;
  is_settled_ = false;
  return node;
}

Value& Model::NewValue(Graph& graph) {
  Value& value = Construct(values_);
  value.graph_ = &graph;
  value.type_ = &types_.Unknown();
  return value;
}

void Model::Bury(Node& node) {
  nodes_.erased.push_back(&node);
  is_settled_ = false;
}

void Model::Bury(Value& value) {
  assert(value.num_uses_ == 0 && !value.is_erased_);
  if (value.tensor_ != nullptr) value.SetTensor(nullptr);
  value.is_erased_ = true;
  values_.erased.push_back(&value);
}

void Model::Recycle() {
  const auto recycle = [](auto& slots) {
    if (slots.reusable.empty()) slots.reusable.swap(slots.erased);
    slots.reusable.insert(slots.reusable.end(), slots.erased.begin(), slots.erased.end());
    slots.erased.clear();
  };
  recycle(nodes_);
  recycle(values_);
}

Model::Capture& Model::CaptureOf(const Graph& graph, const Value& value) {
  if (graph.id() >= tables_->few_captures.size()) tables_->few_captures.resize(graph.id() + 1);
  Tables::FewCaptures& few = tables_->few_captures[graph.id()];
  Tables::FewCaptures::Entry* vacant = nullptr;
  for (auto& entry : few.entries) {
    if (entry.capture.num_uses == 0) {
      vacant = &entry;
    } else if (entry.value_id == value.id()) {
      return entry.capture;
    }
  }
  few.has_more |= vacant == nullptr;
  if (few.has_more) return tables_->more_captures[CaptureKey(graph, value)];
  vacant->value_id = value.id();
  return vacant->capture;
}

void Model::ForgetCapture(const Graph& graph, const Value& value) {
  if (tables_->few_captures[graph.id()].has_more) {
    tables_->more_captures.erase(CaptureKey(graph, value));
  }
}

bool HasTraining(const Model& model) {
  return (RiderFlags(model.info().rider) & kHasTraining) != 0;
}

size_t SizeOf(const Rider& rider) { return RiderBytes(rider).size(); }

void ForEachGraph(const Model& model, absl::FunctionRef<void(Graph&)> visit) {
  ForEachGraph(model.graph(), visit);
  for (const Function* function : model.functions()) {
    ForEachGraph(function->body(), visit);
    for (const Attribute& attribute : function->defaults()) {
      for (Graph* graph : attribute.graphs()) ForEachGraph(*graph, visit);
    }
  }
}

}  // namespace graft
