#include "graft/cli/command.h"

#include <CLI/CLI.hpp>
#include <utility>

#include "absl/strings/cord.h"
#include "absl/strings/str_replace.h"
#include "graft/cli/flag_names.h"
#include "graft/cli/values.h"

namespace graft::cli {
namespace {

constexpr char kUsagePayload[] = "graft/usage";
constexpr char kOwnGroup[] = "Options";
constexpr size_t kHelpIndent = 32;

}  // namespace

absl::Status AsUsageError(absl::Status status) {
  status.SetPayload(kUsagePayload, absl::Cord());
  return status;
}

bool IsUsageError(const absl::Status& status) {
  return status.GetPayload(kUsagePayload).has_value();
}

struct Command::Parser {
  // Shows only the shape of a value, without CLI11's remarks on counts and exclusions.
  struct Formatter : CLI::Formatter {
    std::string make_option_opts(const CLI::Option* option) const override {
      return option->get_type_name().empty() ? "" : " " + option->get_type_name();
    }
  };

  void Add(const char* flag, const char* shape, Take take, const char* help, bool repeats) {
    const auto take_all = [flag, repeats, take = std::move(take)](const CLI::results_t& values) {
      if (values.size() > 1 && !repeats) throw CLI::ValidationError(flag, "it is given twice");
      for (const std::string& value : values) {
        const absl::Status status = take(value);
        if (!status.ok()) throw CLI::ValidationError(flag, std::string(status.message()));
      }
      return true;
    };
    app.add_option(flag, CLI::callback_t(take_all), help)
        ->type_name(shape)
        ->group(group)
        ->take_all();
  }

  CLI::App app;
  std::vector<std::string> arguments;
  std::string group = kOwnGroup;
  std::string examples;
};

Command::Command(std::string_view verb, std::string_view summary,
                 std::vector<std::string> arguments, const Extensions& extensions, Console& console)
    : parser_(std::make_unique<Parser>()), extensions_(extensions), console_(console) {
  parser_->app.name(StrCat("graft ", verb))->description(StrCat(summary, ".\n"));
  parser_->app.set_help_flag("-h,--help", "Show this help");
  parser_->app.formatter(std::make_shared<Parser::Formatter>());
  parser_->app.get_formatter()->column_width(kHelpIndent);
  parser_->app.get_formatter()->label("Positionals", "Arguments");
  parser_->app.allow_extras();
  parser_->arguments.assign(arguments.rbegin(), arguments.rend());
}

Command::~Command() = default;

void Command::Argument(const char* name, std::string& target, const char* help) {
  Text(name, "", target, help);
  parser_->app.get_option(name)->required();
}

void Command::Switch(const char* flag, bool& target, const char* help) {
  const auto set = [&target] { target = true; };
  parser_->app.add_flag_callback(flag, set, help)->group(parser_->group)->disable_flag_override();
}

void Command::Text(const char* flag, const char* shape, std::string& target, const char* help) {
  const auto take = [&target](const std::string& value) {
    target = value;
    return value.empty() ? Invalid("it is empty") : absl::OkStatus();
  };
  Option(flag, shape, take, help);
}

void Command::Integer(const char* flag, std::optional<int64_t>& target, int64_t least,
                      const char* help) {
  const auto take = [&target, least](const std::string& value) -> absl::Status {
    GRAFT_ASSIGN_OR_RETURN(target, ParseInteger(value, least));
    return absl::OkStatus();
  };
  Option(flag, "N", take, help);
}

void Command::Bytes(const char* flag, uint64_t& target, const char* help) {
  const auto take = [&target](const std::string& value) -> absl::Status {
    GRAFT_ASSIGN_OR_RETURN(target, ParseBytes(value));
    return absl::OkStatus();
  };
  Option(flag, "BYTES", take, help);
}

void Command::Words(const char* flag, std::vector<std::string>& target, const char* help) {
  const auto take = [&target](const std::string& value) {
    return AppendList(value, Items::kWords, target);
  };
  Repeated(flag, "A,B|@FILE", take, help);
}

void Command::Names(const char* flag, const char* shape, std::vector<std::string>& target,
                    const char* help) {
  const auto take = [&target](const std::string& value) {
    return AppendList(value, Items::kNames, target);
  };
  Repeated(flag, shape, take, help);
}

void Command::Option(const char* flag, const char* shape, Take take, const char* help) {
  parser_->Add(flag, shape, std::move(take), help, /*repeats=*/false);
}

void Command::Repeated(const char* flag, const char* shape, Take take, const char* help) {
  parser_->Add(flag, shape, std::move(take), help, /*repeats=*/true);
}

void Command::Exclusive(const std::vector<const char*>& flags) {
  for (size_t i = 0; i < flags.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      parser_->app.get_option(flags[i])->excludes(parser_->app.get_option(flags[j]));
    }
  }
}

void Command::Group(const char* title) { parser_->group = title != nullptr ? title : kOwnGroup; }

void Command::Example(std::string_view arguments) {
  StrAppend(parser_->examples, "\n  ", parser_->app.get_name(), " ", arguments);
  parser_->app.footer("Examples:" + parser_->examples);
}

absl::Status Command::Parse() {
  CLI::App& app = parser_->app;
  absl::Status status;
  try {
    app.parse(parser_->arguments);
  } catch (const CLI::CallForHelp&) {
    GRAFT_RETURN_IF_ERROR(console_.Write(absl::StrReplaceAll(app.help(), {{"\n\n\n", "\n\n"}})));
    showed_help_ = true;
    return absl::CancelledError();
  } catch (const CLI::ParseError& error) {
    status = UsageError(error.what());
  }
  // A mistyped flag is the cause of whatever else went wrong.
  for (const std::string& extra : app.remaining()) {
    if (extra == "--") continue;
    const bool is_flag = extra.size() > 1 && extra[0] == '-';
    return UsageError(is_flag ? "unknown option " : "unexpected argument ", Quoted(extra));
  }
  return status;
}

void Command::Warn(const std::vector<std::string>& notices) const {
  for (const std::string& notice : notices) console_.Warn(WithFlags(notice));
}

absl::StatusOr<OpRegistry> Command::Registry() const {
  OpRegistry registry = DefaultRegistry();
  for (const OpSchema& schema : extensions_.operators) {
    GRAFT_RETURN_IF_ERROR(registry.Register(schema));
  }
  return registry;
}

}  // namespace graft::cli
