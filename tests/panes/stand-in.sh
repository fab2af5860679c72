#!/usr/bin/env bash
# Draws an input line like Claude Code's and logs every key, so that a test can stage what no real
# CLI does on demand. Files in the folder $1 steer it:
#   screen    is shown instead of the input line
#   swallow   makes it ignore Enter
#   pounce    becomes `screen` at the first key
folder=$1 line= shown=
rule=────────────────────────────────────────
stty -echo -icanon
while [ ! -e "$folder/quit" ]; do
  if [ -e "$folder/screen" ]; then
    screen=$(<"$folder/screen")
  else
    screen=$(printf '%s\n❯ %s\n%s\n  ? for shortcuts' $rule "$line" $rule)
  fi
  [ "$screen" = "$shown" ] || printf '\e[H\e[2J%s' "$screen"
  shown=$screen
  # Waiting apart from reading, since a read that times out can lose a key.
  while read -rt 0; do
    IFS= read -rN1 key || exit
    printf %s "$key" >>"$folder/keys"
    [ ! -e "$folder/pounce" ] || mv "$folder/pounce" "$folder/screen"
    if [ "$key" != $'\n' ]; then
      line+=$key
    elif [ ! -e "$folder/swallow" ]; then
      calc inbox >>"$folder/heard" 2>/dev/null
      line=
    fi
  done
  sleep 0.05
done
echo
