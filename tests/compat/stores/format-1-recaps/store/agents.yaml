agents:
  claude:
  codex:
  gemini:
  local:
    command: [sh, -c, 'cat >/dev/null; echo Done >notes.txt']
capture: {share: true}
