// Mutates an ONNX model a field at a time, with the lengths around that field kept right. Byte
// mutations seldom reach a field that is repeated, empty or out of order deep inside a message.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/serialization/onnx/schema.h"
#include "graft/serialization/wire/schema.h"
#include "graft/serialization/wire/wire.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace graft::wire {
namespace {

std::string VarintOf(uint64_t value) {
  char bytes[kMaxVarintBytes];
  return {bytes, PutVarint(bytes, value)};
}

std::string BytesField(uint32_t number, const std::string& contents) {
  return VarintOf(BytesTag(number)) + VarintOf(contents.size()) + contents;
}

class FieldMutator {
 public:
  explicit FieldMutator(unsigned seed) : random_(seed) {}

  std::string Mutate(std::string_view message, const MessageSchema& schema) {
    std::vector<std::string> fields;
    Fault fault;
    for (Reader reader(message, fault); const uint32_t tag = reader.Next();) {
      const std::string_view field = reader.Skip(tag);
      if (!fault) fields.emplace_back(field);
    }
    if (fields.empty()) return NewField(schema);
    if (Below(4) == 0 || !MutateInside(fields[Below(fields.size())], schema)) Edit(fields, schema);
    std::string mutated;
    for (const std::string& field : fields) mutated += field;
    return mutated;
  }

 private:
  size_t Below(size_t end) { return random_() % end; }

  // Returns whether the field is a message.
  bool MutateInside(std::string& field, const MessageSchema& schema) {
    Fault fault;
    Reader reader(field, fault);
    const uint32_t tag = reader.Next();
    const FieldSchema* known = schema.Find(FieldOf(tag));
    if (known == nullptr || known->message == nullptr || TypeOf(tag) != kBytes) return false;
    field = BytesField(known->number, Mutate(reader.Bytes(), *known->message));
    return true;
  }

  void Edit(std::vector<std::string>& fields, const MessageSchema& schema) {
    const size_t chosen = Below(fields.size());
    const size_t choice = Below(5);
    if (choice == 0) {
      fields[chosen].clear();
      return;
    }
    if (choice > 1) fields.push_back(choice == 2 ? fields[chosen] : NewField(schema));
    std::swap(fields[chosen], fields.back());
  }

  std::string NewField(const MessageSchema& schema) {
    const FieldSchema& field = schema.fields[Below(schema.fields.size())];
    if (field.message != nullptr) {
      std::string contents;
      for (size_t count = Below(2) * Below(3); count > 0; --count) {
        contents += NewField(*field.message);
      }
      return BytesField(field.number, contents);
    }
    const WireType type = field.wire_type();
    if (type == kBytes) return BytesField(field.number, NewValue(type).substr(0, Below(9)));
    if (Below(2) == 0 || !field.repeated()) {
      return VarintOf(Tag(field.number, type)) + NewValue(type);
    }
    return BytesField(field.number, Below(2) == 0 ? "" : NewValue(type));
  }

  std::string NewValue(WireType type) {
    if (type == kVarint) return VarintOf(Below(Below(2) == 0 ? 3 : 32) - (Below(16) == 0 ? 1 : 0));
    return std::string(type == kFixed32 ? 4 : 8, "\0xya"[Below(4)]);
  }

  std::minstd_rand random_;
};

}  // namespace
}  // namespace graft::wire

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  if (seed % 3 == 0) return LLVMFuzzerMutate(data, size, max_size);
  const std::string mutated = graft::wire::FieldMutator(seed).Mutate(
      {reinterpret_cast<const char*>(data), size}, graft::wire::OnnxModelSchema());
  if (mutated.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::copy(mutated.begin(), mutated.end(), data);
  return mutated.size();
}
