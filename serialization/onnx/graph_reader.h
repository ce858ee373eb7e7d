#ifndef GRAFT_SERIALIZATION_ONNX_GRAPH_READER_H_
#define GRAFT_SERIALIZATION_ONNX_GRAPH_READER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "graft/ir/graph.h"
#include "graft/serialization/onnx/attribute_reader.h"
#include "graft/serialization/onnx/data_folder.h"
#include "graft/serialization/onnx/tensor_reader.h"
#include "graft/serialization/onnx/type_reader.h"
#include "graft/serialization/wire/name_table.h"
#include "graft/serialization/wire/read_context.h"
#include "graft/serialization/wire/riders.h"

namespace graft::onnx {

// Reads graphs and functions, and turns their names into uses. Each node is built and connected in
// one visit; only a name that is not defined yet waits for the end of its graph.
class GraphReader {
 public:
  GraphReader(ReadContext& context, DataFolder& folder);
  ~GraphReader();

  void ReadFunction(std::string_view message);
  // Leaves the graph's names in scope, so it comes last.
  void ReadMainGraph(Parts parts);

  // Pins each value in scope that `message` mentions. Returns whether it has external tensors.
  bool PinMentioned(std::string_view message, const wire::MessageSchema& schema);

 private:
  struct Level;
  struct NodeFields;
  struct ValueInfo;
  struct Forward {
    Node* user;
    size_t index;
    std::string_view name;
  };

  // The emptied lists for a graph at this depth.
  Level& EnterLevel(int depth);
  void ReadGraph(Graph& graph, Parts parts);
  Graph* ReadSubgraph(Graph& parent, Parts parts);
  void ScanGraph(std::string_view message, Graph& graph, Level& level, RiderBuilder& rider);
  Function* ScanFunction(std::string_view message, Level& level, RiderBuilder& rider);
  void ReadInitializer(Graph& graph, std::string_view message, bool sparse);
  void ReadInput(Graph& graph, std::string_view message);
  void ReadOutput(Graph& graph, std::string_view message);
  void CountNodes(const Level& level);
  void ReadNodes(Graph& graph, Level& level);
  void ScanNode(std::string_view message, NodeFields& fields, Level& level);
  void BuildNode(Graph& graph, const NodeFields& fields);
  ValueInfo ReadValueInfo(std::string_view message);
  // Returns `rider`, with the entries in front that describe no value of this graph.
  Rider ReadValueInfos(Graph& graph, const Level& level, const RiderBuilder& rider);
  void FinishGraph(Graph& graph, const Level& level);

  void Define(Value& value, const NameTable::Key& key);
  void Connect(Node& user, size_t index, const NameTable::Key& key);
  void FailUndefined(const Forward& forward);
  bool PinMentioned(wire::Reader reader, const wire::MessageSchema& schema);

  ReadContext& context_;
  TypeReader types_;
  TensorReader tensors_;
  AttributeReader attributes_;
  NameTable names_;
  std::vector<std::unique_ptr<Level>> levels_;  // By depth, so that subgraphs allocate nothing.
  std::vector<Forward> forwards_;
  size_t num_nodes_ = 0;
};

// An OperatorSetIdProto.
Opsets::Import ReadOpsetImport(ReadContext& context, std::string_view message);

}  // namespace graft::onnx

#endif  // GRAFT_SERIALIZATION_ONNX_GRAPH_READER_H_
