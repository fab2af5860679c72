claude:
  input: '^─{8}.*\n❯(?<text>.*(\n  .*)*)\n─{8}.*(\n .*){0,5}\z'
  placeholders: ['^Try ".*"$', '^Press up to edit queued messages$']
  waiting: ['(?i)^ .*\besc to (cancel|reject|exit|close|go back).*(\n .*)?\z', '^ +❯ \d+\. .*(\n .*){0,8}\z']
  working: ['^─{8}.*(\n .*){0,4}esc to interrupt.*(\n .*){0,4}\z']
  noise: ['^[·*✢✳✶✻✽] \S+….*$', '^ +⎿ +Tip: .*$', '^[● ] ']
