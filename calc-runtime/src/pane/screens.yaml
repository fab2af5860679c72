# How each CLI's screen is read. A screens.yaml in the store replaces any of these keys, or adds a CLI.
#
# Each pattern is a regular expression over the last 40 lines that are not blank, with trailing
# spaces removed. ^ and $ match at each line, and \z at the bottom of the screen. Old dialogs and
# spinners stay visible, so a pattern should reach down to \z.

default:
  exited: ['[$#%❯➜]\z', '^\S*[$#%] .*\z']
  limit:
    - '(?i)you.(ve|re) (hit|out of) (your )?([\w-]+ ){0,3}(limit|usage|credits)'
    - '(?i)^\W*(error: |claude (ai )?)?(usage|weekly|session|\d+-hour) limit reached'
    - '(?i)you have exhausted your (daily quota|capacity)'
    - '(?i)^\W*(api )?error\b.*(\b429\b|RESOURCE_EXHAUSTED|quota exceeded)'
  noise: ['\b\d+(\.\d+)?(ms|[hms])\b', '[⠀-⣿]']

claude:
  input: '^─{8}.*\n❯(?<text>.*(\n  .*)*)\n─{8}.*(\n .*){0,5}\z'
  placeholders: ['^Try ".*"$', '^Press up to edit queued messages$']
  waiting: ['(?i)^ .*\besc to (cancel|reject|exit|close|go back).*(\n .*)?\z', '^ +❯ \d+\. .*(\n .*){0,8}\z']
  working: ['^─{8}.*(\n .*){0,4}esc to interrupt.*(\n .*){0,4}\z']
  noise: ['^[·*✢✳✶✻✽] \S+….*$', '^ +⎿ +Tip: .*$', '^[● ] ']

codex:
  input: '^─{8}.*\n›(?<text>.*(\n  .*)*)\n─{8}.*(\n .*){0,5}\z'
  placeholders: ['^Ask Codex to do anything$']
  waiting: ['(?i)^ +(press )?enter (to )?(confirm|submit|continue).*\z', '^ *› \d+\. .*(\n .*){1,8}\z']
  working: ['esc to interrupt\).*(\n( .*|• (Queued|Messages) .*))*\n─{8}.*\n›.*(\n .*)*\n─{8}.*(\n .*){0,5}\z']
  title_waiting: ['^\[ . \] Action Required']
  title_working: ['^[⠀-⣿] ']
  noise: ['^.*esc to interrupt\).*$', '^ *[•◦▸] ']

gemini:
  # The bands around the input line are drawn only where the terminal has true colour.
  input: '^(─{8,}(\n .*){0,3}?\n(▄{8,}\n|─{8,}\n)?|▄{8,}\n) [>*](?<text>.*(\n  .*)*)(\n[▀─]{8,})?(\n .*){0,4}\z'
  placeholders: ['^Type your message or @path/to/file$']
  waiting: ['^ *│ ● +\d+\. .*(\n *│.*){0,12}\n *╰─+╯(\n .*){0,3}\z']
  working: ['\(esc to cancel, .*(\n .*)?\n─{8,}(\n .*){0,3}(\n[▄─]{8,})?\n [>*].*(\n  .*)*(\n[▀─]{8,})?(\n .*){0,4}\z']
  title_waiting: ['^✋']
  title_working: ['^✦']
  noise: ['^.*\(esc to cancel, .*$', '[⊶⊷]']
