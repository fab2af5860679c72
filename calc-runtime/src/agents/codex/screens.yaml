codex:
  input: '^─{8}.*\n›(?<text>.*(\n  .*)*)\n─{8}.*(\n .*){0,5}\z'
  placeholders: ['^Ask Codex to do anything$']
  waiting: ['(?i)^ +(press )?enter (to )?(confirm|submit|continue).*\z', '^ *› \d+\. .*(\n .*){1,8}\z']
  working: ['esc to interrupt\).*(\n( .*|• (Queued|Messages) .*))*\n─{8}.*\n›.*(\n .*)*\n─{8}.*(\n .*){0,5}\z']
  title_waiting: ['^\[ . \] Action Required']
  title_working: ['^[⠀-⣿] ']
  noise: ['^.*esc to interrupt\).*$', '^ *[•◦▸] ']
