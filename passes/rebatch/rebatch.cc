#include "graft/passes/rebatch/rebatch.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "graft/ir/clone.h"
#include "graft/ir/status.h"
#include "graft/passes/inline.h"
#include "graft/passes/rebatch/batch.h"
#include "graft/passes/rebatch/extents.h"
#include "graft/passes/rebatch/sweep.h"

namespace graft::rebatch {
namespace {

struct Changes {
  std::vector<Change> batch;
  std::vector<Change> others;
};

struct Outcome {
  bool has_edited = false;
  std::vector<std::string> notices;
};

std::string NameOf(Dim dim) {
  std::string name(dim.is_symbolic() ? dim.expr()->name : "");
  absl::AsciiStrToLower(&name);
  return name;
}

bool IsNamedBatch(const Change& change) {
  const std::string name = NameOf(change.to);
  return name.find("batch") != std::string::npos || name == "b" || name == "bs" ||
         (name == "n" && (change.axis == 0 || change.from == 1));
}

bool MayBeBatch(const Change& change) {
  const std::string name = NameOf(change.to);
  for (const std::string_view word : {"seq", "len", "time", "step", "frame", "token", "height"}) {
    if (name.find(word) != std::string::npos) return false;
  }
  return change.axis == 0 && !change.to.Is(0) && name != "t" && name != "s" && name != "h";
}

Changes ChangesOf(const Model& model, absl::Span<const Type* const> types) {
  const absl::Span<Value* const> inputs = model.graph().inputs();
  const auto for_each_dim = [&](const auto& visit) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Type* old = inputs[i]->declared_type();
      if (old == nullptr || !old->is_tensor() || inputs[i]->initializer() != nullptr) continue;
      for (int axis = 0; axis < old->rank(); ++axis) {
        visit(i, axis, old->dim(axis), types[i]->dim(axis));
      }
    }
  };
  // A dim that was open had the same size as a static one that it is to equal.
  const auto key = [](int axis, Dim to) {
    return std::pair(to.is_number() ? axis : -1, to.Hash());
  };
  absl::flat_hash_map<std::pair<int, uint64_t>, int64_t> old_sizes;
  const auto is_size = [](Dim dim) { return dim.is_number() && dim.number() > 0; };
  for_each_dim([&](size_t, int axis, Dim from, Dim to) {
    if (is_size(from) && !from.IdenticalTo(to)) old_sizes.try_emplace(key(axis, to), from.number());
  });
  std::vector<Change> all;
  for_each_dim([&](size_t input, int axis, Dim from, Dim to) {
    const auto old = old_sizes.find(key(axis, to));
    if (old == old_sizes.end() || (from.is_number() && from.IdenticalTo(to)) || from.Is(0)) return;
    all.push_back({input, axis, is_size(from) ? from.number() : old->second, to});
  });

  auto batch = std::find_if(all.begin(), all.end(), IsNamedBatch);
  if (batch == all.end()) batch = std::find_if(all.begin(), all.end(), MayBeBatch);
  Changes changes;
  for (const Change& change : all) {
    const bool is_batch = batch != all.end() && change.from == batch->from &&
                          change.to.IdenticalTo(batch->to) &&
                          (changes.batch.empty() || changes.batch.back().input != change.input);
    (is_batch ? changes.batch : changes.others).push_back(change);
  }
  return changes;
}

void DeclareWithOldSizes(Model& model, absl::Span<const Type* const> types,
                         const Changes& changes) {
  const absl::Span<Value* const> inputs = model.graph().inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!types[i]->is_unknown()) inputs[i]->set_declared_type(types[i]);
  }
  for (const std::vector<Change>* list : {&changes.batch, &changes.others}) {
    for (const Change& change : *list) {
      Value& input = *inputs[change.input];
      DimList dims = DimsOf(*input.declared_type());
      dims[change.axis] = change.from;
      input.set_declared_type(&model.types().Tensor(input.declared_type()->element(), dims));
    }
  }
}

std::vector<Change> ChangesIn(Model& copy, std::vector<Change> changes) {
  for (Change& change : changes) {
    if (change.to.is_symbolic()) change.to = copy.types().Symbol(change.to.expr()->name);
  }
  return changes;
}

// Frozen sizes make a rewrite of what may have been right, so they are the second choice.
SizeReading ChooseReading(const Model& model, const OpRegistry& registry,
                          const std::vector<Change>& changes) {
  bool reads_sizes = false;
  for (const Node& node : model.graph().nodes()) {
    reads_sizes = reads_sizes || node.op() == Op::kShape || node.op() == Op::kSize;
  }
  if (!reads_sizes) return SizeReading::kLive;
  const auto attempt = [&](SizeReading reading) {
    const std::unique_ptr<Model> copy = CloneModel(model);
    return ChangeBatch(*copy, registry, ChangesIn(*copy, changes), reading);
  };
  const absl::StatusOr<BatchReport> live = attempt(SizeReading::kLive);
  if (live.ok() && live->doubt.empty()) return SizeReading::kLive;
  const absl::StatusOr<BatchReport> frozen = attempt(SizeReading::kFrozen);
  if (!frozen.ok()) return SizeReading::kLive;
  const bool is_better = !live.ok() || (frozen->doubt.empty() &&
                                        frozen->num_batched_outputs == live->num_batched_outputs);
  return is_better ? SizeReading::kFrozen : SizeReading::kLive;
}

absl::Status ChangeExtents(Model& model, const OpRegistry& registry,
                           const std::vector<Change>& changes, Outcome& outcome) {
  Sweep sweep(model, registry, changes);
  ExtentRepairer repairer(sweep);
  for (const Change& change : changes) repairer.NoteResized(*model.graph().inputs()[change.input]);
  std::string unknown;
  GRAFT_RETURN_IF_ERROR(sweep.Run([&](Node& node) {
    repairer.Repair(node);
    if (!unknown.empty() || node.op() == Op::kReturn || sweep.SchemaOf(node) != nullptr) return;
    ForEachDependency(node, [&](const Value& value) {
      if (&value.type() != &sweep.Old(value)) unknown = Describe(node);
    });
  }));
  outcome.has_edited = sweep.has_edited();
  if (!unknown.empty()) {
    outcome.notices.push_back(StrCat(unknown, " is not known to take the new shapes"));
  }
  const auto was_one = [](const Change& change) { return change.from == 1; };
  if (outcome.has_edited && std::any_of(changes.begin(), changes.end(), was_one)) {
    outcome.notices.emplace_back(
        "a dim other than the batch was 1, so a constant made for that one position looks like one "
        "that broadcasts; compare the results");
  }
  return absl::OkStatus();
}

// Chooses the `reading` unless it is given.
absl::StatusOr<Outcome> Apply(Model& model, absl::Span<const Type* const> types,
                              const OpRegistry& registry, std::optional<SizeReading>& reading) {
  const Changes changes = ChangesOf(model, types);
  DeclareWithOldSizes(model, types, changes);
  if (!model.functions().empty()) {  // Each call may need other repairs.
    InlineOptions options;
    options.keep_unconvertible = true;
    options.registry = &registry;
    GRAFT_RETURN_IF_ERROR(Inline(model, options).status());
  }
  Outcome outcome;
  if (!changes.others.empty()) {
    GRAFT_RETURN_IF_ERROR(ChangeExtents(model, registry, changes.others, outcome));
  }
  if (changes.batch.empty()) return outcome;
  if (!reading) reading = ChooseReading(model, registry, changes.batch);
  GRAFT_ASSIGN_OR_RETURN(BatchReport report, ChangeBatch(model, registry, changes.batch, *reading));
  outcome.has_edited = outcome.has_edited || report.has_edited;
  if (!report.mixing.empty()) outcome.notices.push_back(std::move(report.mixing));
  if (!report.doubt.empty()) outcome.notices.push_back(std::move(report.doubt));
  return outcome;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> RepairBuiltInSizes(Model& model,
                                                            absl::Span<const Type* const> types,
                                                            const OpRegistry& registry) {
  const Changes changes = ChangesOf(model, types);
  if (changes.batch.empty() && changes.others.empty()) return std::vector<std::string>();
  // After a trial on a copy, a refusal leaves the model whole, and so does finding no repair.
  const std::unique_ptr<Model> copy = CloneModel(model);
  std::vector<const Type*> copied_types;
  for (const Type* type : types) copied_types.push_back(&copy->types().Import(*type));
  std::optional<SizeReading> reading;
  GRAFT_ASSIGN_OR_RETURN(Outcome outcome, Apply(*copy, copied_types, registry, reading));
  if (outcome.has_edited) {
    if (!model.functions().empty()) {
      outcome.notices.emplace_back("the model's functions were inlined to repair built-in sizes");
    }
    GRAFT_RETURN_IF_ERROR(Apply(model, types, registry, reading).status());
  }
  return std::move(outcome.notices);
}

}  // namespace graft::rebatch
