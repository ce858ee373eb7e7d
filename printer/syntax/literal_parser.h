// Reads types and tensors.

#ifndef GRAFT_PRINTER_SYNTAX_LITERAL_PARSER_H_
#define GRAFT_PRINTER_SYNTAX_LITERAL_PARSER_H_

#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/model.h"
#include "graft/printer/parser.h"
#include "graft/printer/syntax/scanner.h"

namespace graft::syntax {

class LiteralParser {
 public:
  LiteralParser(Scanner& in, Model& model, const ParseOptions& options)
      : in_(in), model_(model), options_(options) {}

  // The unknown type after an error.
  const Type& ReadType(int depth = 0);
  // Null, with nothing read, if the next word is a name and not the type before one.
  const Type* ReadTypeBeforeName();

  // These give null after an error.
  // "type [name] [=] data".
  const Tensor* ReadTensor();
  // The same, once the type is read.
  const Tensor* ReadRestOfTensor(const Type& type);
  // "{elements}", "[external reference]" or, if sparse, "{values, indices}".
  const Tensor* ReadData(const Type& type, std::string_view name = {});

  // ["key": "value", ...], with the text in the model's arena.
  std::vector<Property> ReadProperties();

 private:
  ElementType ReadElementType();
  const Type& ReadTensorType(bool is_sparse);
  const Type& ReadConstructedType(std::string_view constructor, int depth);
  Dim ReadDim();

  void ReadReference(TensorSpec& spec);
  void ReadSparseParts(TensorSpec& spec);
  void ReadStrings(TensorSpec& spec, int64_t count);
  void ReadNumbers(TensorSpec& spec, int64_t count);
  void ReadNumber(ElementType element);
  void ReadHalf(ElementType element);
  void PackSubBytes(ElementType element, int64_t count, Scanner::Position start);
  template <typename T>
  void Append(T number);

  Scanner& in_;
  Model& model_;
  const ParseOptions& options_;
  bool in_sparse_tensor_ = false;
  // Of the tensor being read.
  std::string bytes_;
  bool has_bit_patterns_ = false;
  bool has_decimals_ = false;
};

}  // namespace graft::syntax

#endif  // GRAFT_PRINTER_SYNTAX_LITERAL_PARSER_H_
