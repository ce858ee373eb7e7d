#include "graft/ops/views/spelling.h"

#include "graft/ops/table/signature.h"

namespace graft {

void SetArgument(Node& node, Argument argument, IntSpan list, Builder& builder) {
  if (const Signature* signature = SignatureOf(node.op(), builder.opset())) {
    for (const AttributeSpec& spec : signature->attributes()) {
      if (spec.key == argument.attribute) return node.SetAttribute(Attribute::Ints(spec.key, list));
    }
  }
  node.SetInput(argument, builder.Int64List(list));
  node.RemoveAttribute(argument.attribute);
}

}  // namespace graft
