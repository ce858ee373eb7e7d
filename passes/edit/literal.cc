#include "graft/passes/edit/literal.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "graft/ir/constants.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"
#include "graft/printer/parser.h"

namespace graft::internal {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

// One element over and over, so that filling a large input takes no memory.
class RepeatedBlob final : public Blob {
 public:
  explicit RepeatedBlob(std::string_view element) : element_(element) {}

  absl::Status Read(uint64_t offset, absl::Span<char> out) const override {
    size_t filled = std::min(element_.size(), out.size());
    for (size_t i = 0; i < filled; ++i) out[i] = element_[(offset + i) % element_.size()];
    for (; filled < out.size(); filled *= 2) {
      std::copy_n(out.data(), std::min(filled, out.size() - filled), out.data() + filled);
    }
    return absl::OkStatus();
  }

 private:
  std::string element_;
};

// Elements with commas or spaces between them, in brackets that may nest.
class ListReader {
 public:
  explicit ListReader(std::string_view text) : rest_(text) {}

  // False if the brackets do not match or do not form a tensor.
  bool Read() {
    std::vector<int64_t> open = {0};  // The items so far in the text and in each open bracket.
    size_t element_depth = 0;
    while (SkipSeparators()) {
      if (rest_[0] == '[' || rest_[0] == '{') {
        if (open.size() > kMaxRank) return false;
        ++open.back();
        open.push_back(0);
        dims_.resize(std::max(dims_.size(), open.size() - 1), -1);
        rest_.remove_prefix(1);
      } else if (rest_[0] == ']' || rest_[0] == '}') {
        if (open.size() == 1) return false;
        int64_t& dim = dims_[open.size() - 2];
        if (dim >= 0 && dim != open.back()) return false;
        dim = open.back();
        open.pop_back();
        rest_.remove_prefix(1);
      } else {
        if (element_depth != 0 && element_depth != open.size()) return false;
        element_depth = open.size();
        ++open.back();
        elements_.push_back(TakeElement());
      }
    }
    if (dims_.empty()) {
      if (open[0] > 1) dims_.push_back(open[0]);
      return open[0] > 0;
    }
    return open.size() == 1 && open[0] == 1 &&
           (elements_.empty() || element_depth == dims_.size() + 1);
  }

  const IntList& dims() const { return dims_; }
  const std::vector<std::string_view>& elements() const { return elements_; }

 private:
  bool SkipSeparators() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(", \t\r\n"), rest_.size()));
    return !rest_.empty();
  }

  std::string_view TakeElement() {
    size_t end = rest_.find_first_of(",[]{} \t\r\n");
    if (rest_[0] == '"') {
      for (end = 1; end < rest_.size() && rest_[end] != '"'; ++end) end += rest_[end] == '\\';
      ++end;
    }
    const std::string_view element = rest_.substr(0, end);
    rest_.remove_prefix(element.size());
    return element;
  }

  std::string_view rest_;
  IntList dims_;
  std::vector<std::string_view> elements_;
};

// Of other types ONNX's syntax lists bit patterns or pairs, which bare elements must not pass for.
bool HasPlainElements(ElementType element) {
  return element == ElementType::kBool || element == ElementType::kString ||
         (IsInteger(element) && BitsOf(element) >= 8) || (IsFloat(element) && BitsOf(element) > 8);
}

std::string SpellElement(std::string_view text, ElementType element) {
  std::string spelled(text);
  if (element == ElementType::kString) return spelled;
  absl::AsciiStrToLower(&spelled);
  // In a 16-bit float an integer would be a bit pattern.
  if (IsFloat(element) && spelled.find_first_not_of("+-0123456789") == std::string::npos) {
    spelled += ".0";
  }
  return spelled;
}

// The dims of `type` for a flat list, which may settle one dim that is no number.
std::optional<IntList> DimsForCount(const Type& type, int64_t count) {
  IntList dims;
  std::optional<size_t> open;
  for (const Dim dim : type.dims()) {
    const bool is_open = !dim.is_number() || dim.number() < 0;
    if (is_open && std::exchange(open, dims.size())) return std::nullopt;
    dims.push_back(is_open ? 1 : dim.number());
  }
  const int64_t fixed = CountElements(dims).value_or(0);
  if (open && fixed > 0) dims[*open] = count / fixed;
  return CountElements(dims) == count ? std::optional(dims) : std::nullopt;
}

absl::StatusOr<const Tensor*> ParseElements(const ListReader& list, ElementType element,
                                            Model& model) {
  std::string text = StrCat(NameOf(element), "[", list.elements().size(), "] {");
  for (const std::string_view item : list.elements()) {
    StrAppend(text, text.back() == '{' ? "" : ",", SpellElement(item, element));
  }
  const absl::StatusOr<const Tensor*> tensor = ParseTensor(text + "}", model);
  if (tensor.ok()) return tensor;
  // The line and column would be those of a text that the user never saw.
  std::string_view cause = MessageOf(tensor.status());
  cause = cause.substr(0, cause.find('\n'));
  return Invalid("its elements are ", NameOf(element), ": ", cause.substr(cause.find(' ') + 1));
}

absl::StatusOr<const Tensor*> Filled(const Tensor& one, const Type& type, Model& model) {
  IntList dims;
  for (const Dim dim : type.dims()) dims.push_back(dim.is_number() ? dim.number() : -1);
  const std::optional<int64_t> count = CountElements(dims);
  if (!count || (*count != 1 && one.element() == ElementType::kString)) {
    return Invalid("one element cannot fill ", Printable(ToString(type)),
                   "; fix its dims, or list the elements in brackets");
  }
  TensorSpec spec = one.spec();
  spec.dims = dims;
  if (*count != 1) {
    spec.bytes = nullptr;
    spec.blob = std::make_shared<RepeatedBlob>(std::string_view(one.resident(), one.byte_size()));
  }
  return &model.NewTensor(spec);
}

}  // namespace

absl::StatusOr<const Tensor*> ParseLiteral(std::string_view text, const Type& type, Model& model) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  if (ElementTypeNamed(text.substr(0, text.find_first_of("[{ ")))) return ParseTensor(text, model);
  if (!type.is_tensor() || !HasPlainElements(type.element())) {
    return Invalid("it is ", Printable(ToString(type)),
                   ", so the constant needs a type, as in 'int64[2] {1, 2}'");
  }
  ListReader list(text);
  if (!list.Read()) {
    return Invalid(Quoted(text), " is neither an element nor a list whose rows have one length");
  }
  GRAFT_ASSIGN_OR_RETURN(const Tensor* flat, ParseElements(list, type.element(), model));
  if (list.dims().empty()) return Filled(*flat, type, model);

  IntList dims = list.dims();
  if (dims.size() == 1 && type.has_rank()) dims = DimsForCount(type, dims[0]).value_or(dims);
  TensorSpec spec = flat->spec();
  spec.dims = dims;
  return &model.NewTensor(spec);
}

}  // namespace graft::internal
