# Completion for the mycudart command in bash. It takes the words from the command's own help.
_mycudart() {
  local command=${1/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]} words=
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$command" --help 2>/dev/null | sed -n '/^\(Subcommands\|SUBCOMMANDS\):/,$s/^  \([a-z]\+\) .*/\1/p')"
  elif [[ $word == -* ]]; then
    words=$("$command" "${COMP_WORDS[1]}" --help 2>/dev/null |
      sed -n 's/^ \{1,12\}\(-[a-z], *\)\?\(--[a-z-]\+\).*/\2/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o bashdefault -o default -F _mycudart mycudart
