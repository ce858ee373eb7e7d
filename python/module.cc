// The extension graft._native, and the only file that sees Python.
//
// It has functions and no classes, so Python can make no half-built object. Arguments are converted
// before a model's lock is taken and results after it is released, so no Python code runs in the
// middle of a call. The exception is the condition of a rule, which may only read the model.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <exception>
#include <optional>
#include <thread>
#include <utility>

#include "graft/python/edits.h"
#include "graft/python/models.h"
#include "graft/python/session.h"
#include "graft/python/verbs.h"
#include "graft/python/walk.h"

namespace py = pybind11;

namespace graft::python {
namespace {

constexpr char kSessionName[] = "graft.Session";
constexpr char kOwnerName[] = "graft.Owner";

template <typename T>
PyObject* NewCapsule(const std::shared_ptr<T>& pointer, const char* name) {
  const auto destroy = [](PyObject* capsule) {
    delete static_cast<std::shared_ptr<T>*>(
        PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
  };
  return PyCapsule_New(new std::shared_ptr<T>(pointer), name, destroy);
}

const std::shared_ptr<Session>& SessionOf(py::handle capsule) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), kSessionName);
  if (pointer == nullptr) throw py::error_already_set();
  return *static_cast<std::shared_ptr<Session>*>(pointer);
}

PyObject* NewString(std::string_view text) {
  return PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
}

}  // namespace
}  // namespace graft::python

// NOLINTBEGIN(readability-identifier-naming): pybind11 chooses the names.
namespace pybind11::detail {

template <>
struct type_caster<graft::python::Text> {
  PYBIND11_TYPE_CASTER(graft::python::Text, const_name("str"));

  bool load(handle source, bool /*convert*/) {
    auto bytes = reinterpret_borrow<object>(source);
    if (PyUnicode_Check(source.ptr())) {
      bytes = reinterpret_steal<object>(
          PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
      if (!bytes) throw error_already_set();
    }
    if (!PyBytes_Check(bytes.ptr())) return false;
    value.assign(PyBytes_AS_STRING(bytes.ptr()), PyBytes_GET_SIZE(bytes.ptr()));
    return true;
  }
  static handle cast(const graft::python::Text& text, return_value_policy, handle) {
    return graft::python::NewString(text);
  }
};

template <>
struct type_caster<graft::python::Bytes> {
  static constexpr auto name = const_name("bytes");
  static handle cast(const graft::python::Bytes& data, return_value_policy, handle) {
    return PyBytes_FromStringAndSize(data.bytes.data(), static_cast<Py_ssize_t>(data.bytes.size()));
  }
};

template <>
struct type_caster<graft::python::Owner> {
  static constexpr auto name = const_name("object");
  static handle cast(const graft::python::Owner& owner, return_value_policy, handle) {
    return graft::python::NewCapsule(owner.memory, graft::python::kOwnerName);
  }
};

template <>
struct type_caster<graft::python::Datum> {
  PYBIND11_TYPE_CASTER(graft::python::Datum, const_name("object"));
  using Datum = graft::python::Datum;

  // A list may hold itself.
  static constexpr int kMaxDepth = 8;

  bool load(handle source, bool /*convert*/) {
    value = From(source, 0);
    return true;
  }

  static Datum From(handle source, int depth) {
    if (depth > kMaxDepth) throw graft::python::Refusal();
    if (source.is_none()) return {};
    if (make_caster<graft::python::Text> text; text.load(source, false))
      return std::string_view(cast_op<graft::python::Text&>(text));
    if (make_caster<int64_t> integer; integer.load(source, false)) return cast_op<int64_t>(integer);
    if (make_caster<double> number; number.load(source, false)) return cast_op<double>(number);
    if (PyFunction_Check(source.ptr())) return PredicateOf(source);
    if (make_caster<bool> truth; truth.load(source, true)) return cast_op<bool>(truth);
    Datum datum;
    if (PyCapsule_CheckExact(source.ptr())) {
      datum.kind = Datum::Kind::kModel;
      datum.session = graft::python::SessionOf(source);
    } else if (PyDict_Check(source.ptr())) {
      datum.kind = Datum::Kind::kDict;
      for (const auto [key, item] : reinterpret_borrow<dict>(source))
        datum.Add(From(key, depth + 1).String(), From(item, depth + 1));
    } else if (PySequence_Check(source.ptr()) != 0) {
      datum.kind = Datum::Kind::kList;
      for (const handle item : source) datum.items.push_back(From(item, depth + 1));
    } else {
      throw graft::python::Refusal();
    }
    return datum;
  }

  // The call's arguments keep `function` alive.
  static Datum PredicateOf(handle function) {
    Datum datum;
    datum.kind = Datum::Kind::kPredicate;
    datum.predicate = [function](const Datum& argument) -> std::optional<bool> {
      const gil_scoped_acquire held;
      try {
        const object answer = function(To(argument));
        if (PyBool_Check(answer.ptr())) return answer.ptr() == Py_True;
        return std::nullopt;
      } catch (const std::exception&) {  // The library is built without exceptions.
        return std::nullopt;
      }
    };
    return datum;
  }

  static object To(const Datum& datum) {
    switch (datum.kind) {
      case Datum::Kind::kNone:
      case Datum::Kind::kPredicate:
        return none();
      case Datum::Kind::kBool:
        return bool_(datum.integer != 0);
      case Datum::Kind::kInteger:
        return int_(datum.integer);
      case Datum::Kind::kFloat:
        return float_(datum.number);
      case Datum::Kind::kText:
        return Owned(graft::python::NewString(datum.text));
      case Datum::Kind::kModel:
        return Owned(graft::python::NewCapsule(datum.session, graft::python::kSessionName));
      case Datum::Kind::kList:
        break;
      case Datum::Kind::kDict: {
        const dict entries;
        for (size_t i = 0; i < datum.items.size(); ++i)
          entries[To(datum.keys[i])] = To(datum.items[i]);
        return entries;
      }
    }
    list items;
    for (const Datum& item : datum.items) items.append(To(item));
    return {std::move(items)};
  }

  static object Owned(PyObject* made) {
    if (made == nullptr) throw error_already_set();
    return reinterpret_steal<object>(made);
  }

  static handle cast(const Datum& datum, return_value_policy, handle) {
    return To(datum).release();
  }
};

}  // namespace pybind11::detail
// NOLINTEND(readability-identifier-naming)

namespace graft::python {
namespace {

// Lets other threads run Python.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // The interpreter is exiting and ends this daemon thread. Unwinding would free Python objects
      // without the GIL.
      while (true) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

 private:
  PyThreadState* state_;
};

void Raise(const Failure& failure) {
  const absl::Status& status = failure.status;
  const py::module_ errors = py::module_::import("graft._errors");
  py::object type = errors.attr(status.code() == kErased ? "ErasedError" : "Error");
  if (absl::IsOutOfRange(status)) type = errors.attr("TooLargeError");
  if (failure.is_of_file && absl::IsNotFound(status)) {
    type = py::reinterpret_borrow<py::object>(PyExc_FileNotFoundError);
  } else if (failure.is_of_file && absl::IsPermissionDenied(status)) {
    type = py::reinterpret_borrow<py::object>(PyExc_PermissionError);
  }
  const auto message = py::reinterpret_steal<py::object>(NewString(MessageOf(status)));
  if (message) PyErr_SetObject(type.ptr(), message.ptr());
}

// A converted argument. pybind11's own refusal could be told from other errors only by its text.
template <typename T>
class Argument {
 public:
  using Given = py::handle;

  explicit Argument(Given given) {
    if (!caster_.load(given, /*convert=*/true)) throw Refusal();
  }
  // A value, or a reference that lasts as long as this object.
  decltype(auto) Take() { return py::detail::cast_op<T>(std::move(caster_)); }

 private:
  py::detail::make_caster<T> caster_;
};

// Templates on the signature alone, which many of the functions share.
class Binder {
 public:
  explicit Binder(py::module_& module) : module_(module) {}

  // For a call too short to be worth handing over the GIL, unless it has to wait for the model.
  template <typename Result, typename... Args>
  void Quick(const char* name, Result (*function)(Session&, Args...)) {
    Bind(name, function, Access::kQuick);
  }
  // Likewise, for one that edits.
  template <typename Result, typename... Args>
  void Edit(const char* name, Result (*function)(Session&, Args...)) {
    Bind(name, function, Access::kEdit);
  }
  template <typename Result, typename... Args>
  void Slow(const char* name, Result (*function)(Session&, Args...)) {
    Bind(name, function, Access::kSlow);
  }
  // Likewise, for one that leaves the graph as it is.
  template <typename Result, typename... Args>
  void SlowRead(const char* name, Result (*function)(Session&, Args...)) {
    Bind(name, function, Access::kSlowRead);
  }
  template <typename Result, typename... Args>
  void Free(const char* name, Result (*function)(Args...)) {
    Define<Args...>(name, [function](Args... args) {
      const WithoutGil released;
      return function(args...);
    });
  }

 private:
  enum class Access : uint8_t { kQuick, kEdit, kSlow, kSlowRead };

  template <typename... Args, typename Function>
  void Define(const char* name, Function function) {
    module_.def(name, [function](typename Argument<Args>::Given... given) {
      return function(Argument<Args>(given).Take()...);
    });
  }

  template <typename Result, typename... Args>
  void Bind(const char* name, Result (*function)(Session&, Args...), Access access) {
    Define<py::handle, Args...>(name, [function, access](py::handle capsule, Args... args) {
      Session& session = *SessionOf(capsule);
      std::optional<WithoutGil> released;
      std::unique_lock lock(session.mutex(), std::defer_lock);
      if (access == Access::kSlow || access == Access::kSlowRead || !lock.try_lock()) {
        released.emplace();
        lock.lock();
      }
      const bool only_reads = access == Access::kQuick || access == Access::kSlowRead;
      Require(only_reads || !session.is_in_callback(),
              "a rule's condition may only read the model's parts");
      if (access == Access::kEdit) session.NoteEdit();
      return function(session, args...);
    });
  }

  py::module_& module_;
};

void BindModels(Binder& bind) {
  bind.Free("load_file", LoadFile);
  bind.Free("load_bytes", LoadBytes);
  bind.Free("parse", ParseText);
  bind.Slow("copy", Copy);
  bind.Slow("save_file", SaveFile);
  bind.Slow("save_bytes", SaveBytes);
  bind.Slow("model_text", ModelText);
  bind.Quick("ir_version", IrVersion);
  bind.Slow("set_ir_version", ChangeIrVersion);
  bind.Quick("metadata", Metadata);
  bind.Edit("set_metadata", SetMetadata);
  bind.Quick("is_caffe2", IsCaffe2);
  bind.Slow("run", Run);
}

void BindWalk(Binder& bind) {
  bind.Quick("main_graph", MainGraph);
  bind.Quick("functions", Functions);
  bind.Quick("function_name", FunctionName);
  bind.Slow("function_text", FunctionText);
  bind.Quick("imports", ImportsOf);
  bind.Quick("graph_name", GraphName);
  bind.Slow("graph_text", GraphText);
  bind.Quick("graph_owner", GraphOwner);
  bind.Quick("nodes", GraphNodes);
  bind.Quick("inputs", GraphInputs);
  bind.Quick("outputs", GraphOutputs);
  bind.Quick("output_names", GraphOutputNames);
  bind.Quick("initializers", GraphInitializers);
  bind.Quick("find_value", FindValue);
  bind.Quick("node_name", NodeName);
  bind.SlowRead("node_text", NodeText);
  bind.Quick("node_operator", NodeOperator);
  bind.Quick("node_graph", NodeGraph);
  bind.Quick("node_inputs", NodeInputs);
  bind.Quick("node_outputs", NodeOutputs);
  bind.Quick("node_subgraphs", NodeSubgraphs);
  bind.Quick("attribute_names", AttributeNames);
  bind.Quick("attribute", AttributeOf);
  bind.Quick("value_name", ValueName);
  bind.Quick("value_graph", ValueGraph);
  bind.Quick("value_producer", ValueProducer);
  bind.Quick("value_uses", ValueUses);
  bind.Quick("value_type", ValueType);
  bind.SlowRead("value_initializer", ValueInitializer);
  bind.SlowRead("value_constant", ValueConstant);
}

void BindEdits(Binder& bind) {
  bind.Edit("set_import", SetImport);
  bind.Edit("set_graph_name", SetGraphName);
  bind.Edit("add_input", AddInput);
  bind.Edit("add_initializer", AddInitializer);
  bind.Slow("add_output", AddOutput);
  bind.Edit("set_output", SetOutput);
  bind.Edit("remove_outputs", RemoveOutputs);
  bind.Edit("add_node", AddNode);
  bind.Edit("erase_node", EraseNode);
  bind.Edit("set_node_name", SetNodeName);
  bind.Edit("set_operator", SetOperator);
  bind.Edit("set_input", SetInput);
  bind.Edit("set_inputs", SetInputs);
  bind.Edit("set_attribute", SetAttribute);
  bind.Edit("remove_attribute", RemoveAttribute);
  bind.Edit("add_subgraph", AddSubgraph);
  bind.Edit("erase_value", EraseValue);
  bind.Edit("set_value_name", SetValueName);
  bind.Edit("declare_type", DeclareType);
  bind.Edit("set_initializer", SetInitializer);
  bind.Edit("replace_all_uses", ReplaceAllUses);
}

}  // namespace
}  // namespace graft::python

PYBIND11_MODULE(_native, module) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 sets the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const graft::python::Failure& failure) {
      graft::python::Raise(failure);
    } catch (const graft::python::Refusal&) {
      PyErr_SetString(py::module_::import("graft._errors").attr("RefusalError").ptr(),
                      "an argument has the wrong type or range");
    }
  });
  graft::python::Binder bind(module);
  graft::python::BindModels(bind);
  graft::python::BindWalk(bind);
  graft::python::BindEdits(bind);
}
