copilot:
  input: '^─{8}.*\n❯(?<text>.*(\n  .*)*)\n─{8}.*(\n .*){0,3}\z'
  waiting: ['(?i)^│.*\besc (to )?(cancel|close).*\n╰─+╯(\n .*){0,2}\z', '^│ ❯ \d+\. .*(\n│.*){0,12}\n╰─+╯(\n .*){0,2}\z']
  working: ['^─{8}.*(\n .*){0,2}\besc (to )?(interrupt|cancel|stop).*(\n .*){0,2}\z']
  noise: ['^.*\besc interrupt.*$', '[●◉◎○]']
