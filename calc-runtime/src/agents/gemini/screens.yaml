gemini:
  # The bands around the input line are drawn only where the terminal has true colour.
  input: '^(─{8,}(\n .*){0,3}?\n(▄{8,}\n|─{8,}\n)?|▄{8,}\n) [>*](?<text>.*(\n  .*)*)(\n[▀─]{8,})?(\n .*){0,4}\z'
  placeholders: ['^Type your message or @path/to/file$']
  waiting: ['^ *│ ● +\d+\. .*(\n *│.*){0,12}\n *╰─+╯(\n .*){0,3}\z']
  working: ['\(esc to cancel, .*(\n .*)?\n─{8,}(\n .*){0,3}(\n[▄─]{8,})?\n [>*].*(\n  .*)*(\n[▀─]{8,})?(\n .*){0,4}\z']
  title_waiting: ['^✋']
  title_working: ['^✦']
  noise: ['^.*\(esc to cancel, .*$', '[⊶⊷]']
