// Plain Python data, as a verb takes its keywords and gives its results.

#ifndef GRAFT_PYTHON_DATUM_H_
#define GRAFT_PYTHON_DATUM_H_

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "graft/python/session.h"

namespace graft::python {

// Thrown for an argument of the wrong type or range. python/graft/_arguments.py says which it is.
struct Refusal {};

struct Datum {
  enum class Kind : uint8_t {
    kNone,
    kBool,
    kInteger,
    kFloat,
    kText,
    kModel,
    kList,
    kDict,
    kPredicate
  };

  // NOLINTBEGIN(google-explicit-constructor): results are written as literals.
  Datum() = default;
  template <typename Integer, std::enable_if_t<std::is_integral_v<Integer>, bool> = true>
  Datum(Integer value)
      : kind(std::is_same_v<Integer, bool> ? Kind::kBool : Kind::kInteger),
        integer(static_cast<int64_t>(value)) {}
  Datum(double value) : kind(Kind::kFloat), number(value) {}
  Datum(std::string_view value) : kind(Kind::kText), text(value) {}
  Datum(const std::string& value) : kind(Kind::kText), text(value) {}
  Datum(std::unique_ptr<Model> model)
      : kind(Kind::kModel), session(std::make_shared<Session>(std::move(model))) {}
  template <typename T>
  Datum(const std::optional<T>& value) : Datum(value ? Datum(*value) : Datum()) {}
  template <typename T>
  Datum(const std::vector<T>& values) : kind(Kind::kList), items(values.begin(), values.end()) {}
  // NOLINTEND(google-explicit-constructor)

  static Datum Dict(std::initializer_list<std::pair<std::string_view, Datum>> entries = {});
  // Adds an entry to a dict.
  void Add(std::string_view key, Datum value);

  // These throw Refusal unless the datum is what they ask for.
  const Datum& operator[](std::string_view key) const;
  bool Bool() const;
  int64_t Int() const;
  std::optional<int64_t> OptionalInt() const;
  const std::string& String() const;
  const std::vector<Datum>& List() const;
  std::vector<std::string> Strings() const;
  // Its lock is not held, so Python passes a copy that nothing else has.
  Model& OtherModel() const;

  bool is_none() const { return kind == Kind::kNone; }

  Kind kind = Kind::kNone;
  int64_t integer = 0;
  double number = 0;
  std::string text;  // Of a str, or of bytes.
  std::shared_ptr<Session> session;
  std::vector<Datum> items;
  std::vector<std::string> keys;  // Of a dict's items.
  // Calls a Python function, for as long as the verb runs. Nothing if that gives no bool.
  std::function<std::optional<bool>(const Datum&)> predicate;
};

}  // namespace graft::python

#endif  // GRAFT_PYTHON_DATUM_H_
