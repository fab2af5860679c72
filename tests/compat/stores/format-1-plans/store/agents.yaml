agents:
  claude:
  codex:
  gemini:
  local:
    command: [sh, -c, 'cat >/dev/null; echo Done >notes.txt']
    consult: [sh, -c, 'cat >/dev/null; echo It is safe']
capture: {share: true}
