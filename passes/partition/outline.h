// Replacing a group of nodes with a call.

#ifndef GRAFT_PASSES_PARTITION_OUTLINE_H_
#define GRAFT_PASSES_PARTITION_OUTLINE_H_

#include <string>

#include "absl/status/statusor.h"
#include "graft/ir/clone.h"
#include "graft/passes/partition/batch.h"
#include "graft/passes/partition/groups.h"
#include "graft/passes/partition/padding.h"
#include "graft/passes/partition/partition.h"
#include "graft/passes/shapes/declared_types.h"

namespace graft {

class Outliner {
 public:
  // `batch` is null unless the parts are padded.
  Outliner(Model& model, std::string model_id, const Batch* batch, const PartitionOptions& options)
      : model_(model),
        model_id_(std::move(model_id)),
        batch_(batch),
        options_(options),
        cloner_(model),
        speller_(model, /*invents_symbols=*/false) {}

  // `group` is one run of nodes. `padder` serves its graph, and is null if `batch` is.
  absl::StatusOr<Part> Outline(const NodeGroup& group, Padder* padder);

 private:
  // A function has no declared types below IR version 10, and padding would make them wrong.
  class BodyCloner final : public Cloner {
   public:
    explicit BodyCloner(Model& model) : Cloner(model, model) {}

   private:
    const Type* CloneDeclaredType(const Value& /*value*/) override { return nullptr; }
  };

  bool IsPadded(const Value& value) const { return batch_ != nullptr && batch_->AxisOf(&value); }
  const Type& TypeInPart(const Value& value);
  void DescribePorts(const Boundary& boundary, Part& part);
  void FixShapeOperands(const NodeGroup& group) const;
  Function& NewFunction(Part& part);
  std::vector<Value*> FillFunction(Function& function, const NodeGroup& group,
                                   const Boundary& boundary);
  void Call(const Function& function, const Part& part, const NodeGroup& group,
            std::vector<Value*> arguments, const Boundary& boundary, Padder* padder);

  Model& model_;
  const std::string model_id_;
  const Batch* batch_;
  const PartitionOptions& options_;
  BodyCloner cloner_;
  internal::TypeSpeller speller_;
  int64_t next_id_ = 0;
};

}  // namespace graft

#endif  // GRAFT_PASSES_PARTITION_OUTLINE_H_
