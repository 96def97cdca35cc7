# shellcheck shell=bash
# Completion for bfarm. Commands and options come from the program's own help.

# Prints the commands that the help on standard input lists.
_bfarm_commands() { sed -nE '/^Commands:/,/^$/s/^  ([a-z-]+) .*/\1/p'; }

# Prints a line for each option: "--jobs -j N", with "-" for a part that it lacks.
_bfarm_options() {
  sed -nE -e 's/^      --/  -, --/' -e 's/^  (-.?), (--[a-z-]+)( ([^ ]+))? .*/\2 \1 \4/p' | sed 's/ $/ -/'
}

# _bfarm_offer COMPGEN-ARGUMENT...
_bfarm_offer() {
  if [[ $1 == -[df] ]]; then
    compopt -o filenames 2>/dev/null
  fi
  mapfile -t COMPREPLY < <(compgen "$@")
}

# _bfarm_value KIND WORD
_bfarm_value() {
  case $1 in
  FILE | PATH | REPORT | SOCKET) _bfarm_offer -f -- "$2" ;;
  FOLDER) _bfarm_offer -d -- "$2" ;;
  COMMAND) _bfarm_offer -c -- "$2" ;;
  FORMAT) _bfarm_offer -W 'bfarm fdata pre-aggregated' -- "$2" ;;
  esac
}

_bfarm() {
  local program=${1/#\~\//$HOME/} current=$2 previous=$3 words=() help commands option letter kind
  COMPREPLY=()
  # Only the names of commands are passed on, so nothing that the user typed takes effect.
  while help=$("$program" "${words[@]}" --help 2>/dev/null) || return 0; do
    commands=$(_bfarm_commands <<<"$help")
    [[ $commands && $((${#words[@]} + 1)) -lt $COMP_CWORD ]] || break
    words+=("${COMP_WORDS[${#words[@]} + 1]}")
    grep -qxF -- "${words[-1]}" <<<"$commands" || return 0
  done

  # Bash splits --option=value into three words.
  if [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  while read -r option letter kind; do
    if [[ $kind != - && ($previous == "$option" || ($letter != - && $previous == "$letter")) ]]; then
      _bfarm_value "$kind" "${current#=}"
      return 0
    fi
  done < <(_bfarm_options <<<"$help")

  if [[ $current == -* ]]; then
    _bfarm_offer -W "$(_bfarm_options <<<"$help" | cut -d ' ' -f 1)" -- "$current"
  elif [[ $commands ]]; then
    _bfarm_offer -W "$commands" -- "$current"
  elif [[ ${help%%$'\n'*} == *PROGRAM* && $current != */* ]]; then
    _bfarm_offer -c -- "$current"
  elif [[ ${help%%$'\n'*} =~ FILE|MANIFEST|PROGRAM|REPORT ]]; then
    _bfarm_offer -f -- "$current"
  elif [[ ${help%%$'\n'*} == *FOLDER* ]]; then
    _bfarm_offer -d -- "$current"
  fi
}

complete -F _bfarm bfarm
