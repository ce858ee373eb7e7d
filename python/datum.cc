#include "graft/python/datum.h"

#include <algorithm>

namespace graft::python {
namespace {

const Datum& Expect(const Datum& datum, Datum::Kind kind) {
  if (datum.kind != kind) throw Refusal();
  return datum;
}

}  // namespace

Datum Datum::Dict(std::initializer_list<std::pair<std::string_view, Datum>> entries) {
  Datum dict;
  dict.kind = Kind::kDict;
  for (const auto& [key, value] : entries) dict.Add(key, value);
  return dict;
}

void Datum::Add(std::string_view key, Datum value) {
  keys.emplace_back(key);
  items.push_back(std::move(value));
}

const Datum& Datum::operator[](std::string_view key) const {
  const auto found = std::find(keys.begin(), keys.end(), key);
  if (found == keys.end()) throw Refusal();
  return items[found - keys.begin()];
}

bool Datum::Bool() const {
  if (kind > Kind::kFloat) throw Refusal();
  return integer != 0 || number != 0;
}

int64_t Datum::Int() const { return Expect(*this, Kind::kInteger).integer; }

std::optional<int64_t> Datum::OptionalInt() const {
  return is_none() ? std::nullopt : std::optional(Int());
}

const std::string& Datum::String() const { return Expect(*this, Kind::kText).text; }
const std::vector<Datum>& Datum::List() const { return Expect(*this, Kind::kList).items; }
Model& Datum::OtherModel() const { return Expect(*this, Kind::kModel).session->CheckedModel(); }

std::vector<std::string> Datum::Strings() const {
  std::vector<std::string> strings;
  for (const Datum& item : List()) strings.push_back(item.String());
  return strings;
}

}  // namespace graft::python
