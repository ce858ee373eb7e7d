// The scripts name no verb and no flag. They read them from --help, so none can be forgotten.

#include <string>
#include <string_view>

#include "graft/cli/command.h"

namespace graft::cli {
namespace {

// For Bash 3.2 and later.
constexpr std::string_view kBash = R"sh(_graft() {
  local program=${1/#\~/$HOME} word=${2#=} flag=$3 verb=${COMP_WORDS[1]} words=
  local name='[a-z][a-z0-9-]*'
  [[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}
  if ((COMP_CWORD == 1)) || [[ $verb == help ]]; then
    words="--help --version $("$program" --help | sed -En "s/^  ($name)  .*/\1/p")"
  elif [[ $word == -* ]]; then
    words=$("$program" "$verb" --help 2>/dev/null | sed -En "s/^  (-., ?)?(--$name).*/\2/p")
  elif [[ $flag =~ ^--$name$ ]]; then
    words=$("$program" "$verb" --help 2>/dev/null |
      sed -En "s/^  $flag ($name([|]$name)+)( .*)?$/\1/p" | tr '|' ' ')
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _graft graft
)sh";

constexpr std::string_view kZsh = R"sh(#compdef graft
_graft() {
  local program=${(Q)words[1]/#\~/$HOME} verb=$words[2] flag=$words[CURRENT-1] line
  local name='[a-z][a-z0-9-]*' MATCH MBEGIN MEND
  local -a found match mbegin mend
  if compset -P '--[^=]##='; then flag=${IPREFIX%=}; fi
  if ((CURRENT == 2)) || [[ $verb == help ]]; then
    found=('--help:List the verbs' '--version:Show the version')
    for line in ${(f)"$($program --help)"}; do
      [[ $line =~ "^  ($name)  +(.*)" ]] && found+=("$match[1]:$match[2]")
    done
  else
    for line in ${(f)"$($program $verb --help 2>/dev/null)"}; do
      [[ $line =~ "^  (-., ?)?(--$name)( ([^ ]+))? *(.*)" ]] || continue
      if [[ $PREFIX == -* ]]; then
        found+=("$match[2]:$match[5]")
      elif [[ $match[2] == $flag && $match[4] =~ "^$name([|]$name)+$" ]]; then
        found=(${(s:|:)MATCH})
      fi
    done
  fi
  if (($#found)); then _describe graft found; else _files; fi
}
if [[ $funcstack[1] == _graft ]]; then _graft "$@"; else compdef _graft graft; fi
)sh";

}  // namespace

absl::Status RunCompletion(Command& command) {
  std::string shell;
  command.Argument("SHELL", shell, "bash or zsh");
  command.Example("bash > ~/.local/share/bash-completion/completions/graft");
  GRAFT_RETURN_IF_ERROR(command.Parse());
  if (shell != "bash" && shell != "zsh") {
    return UsageError("SHELL: ", Quoted(shell), " is neither bash nor zsh");
  }
  return command.console().Write(shell == "bash" ? kBash : kZsh);
}

}  // namespace graft::cli
