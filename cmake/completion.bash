# Completion for the mycudart command in bash. It takes the words from the command's own help.
_mycudart() {
  local word=${COMP_WORDS[COMP_CWORD]} words=
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$1" --help | sed -n '/^\(Subcommands\|SUBCOMMANDS\):/,$s/^  \([a-z]\+\) .*/\1/p')"
  elif [[ $word == -* ]]; then
    words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep '^ *-' | cut -c 1-30 | grep -o -- '--[a-z-]\+')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o bashdefault -o default -F _mycudart mycudart
