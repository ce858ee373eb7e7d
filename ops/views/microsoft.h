// The operators of onnxruntime that graft creates.

#ifndef GRAFT_OPS_VIEWS_MICROSOFT_H_
#define GRAFT_OPS_VIEWS_MICROSOFT_H_

#include <cstddef>
#include <string_view>

#include "graft/ir/model.h"

namespace graft {

inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";

// The places of its inputs. Its results are those of the standard Attention.
struct MultiHeadAttentionOp {
  static constexpr std::string_view kName = "MultiHeadAttention";
  static constexpr size_t kQuery = 0;
  static constexpr size_t kKey = 1;
  static constexpr size_t kValue = 2;
  static constexpr size_t kBias = 3;
  static constexpr size_t kKeyPaddingMask = 4;
  static constexpr size_t kAttentionBias = 5;
  static constexpr size_t kPastKey = 6;
  static constexpr size_t kPastValue = 7;
  static constexpr size_t kPastSequenceLength = 8;
};

// The name for a new node of `graph`, whose model and function import the domain from then on.
inline const OpName& ImportMicrosoftOp(std::string_view type, Graph& graph) {
  const auto import = [](Opsets& opsets) {
    if (opsets.VersionOf(kMicrosoftDomain) == 0) opsets.Set(kMicrosoftDomain, 1);
  };
  import(graph.model().opsets());
  if (graph.function() != nullptr) import(graph.function()->opsets);
  return graph.model().OpNameOf(kMicrosoftDomain, type);
}

}  // namespace graft

#endif  // GRAFT_OPS_VIEWS_MICROSOFT_H_
