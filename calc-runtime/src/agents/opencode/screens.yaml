opencode:
  # The box has an empty row above and below the text, and then a row that names the model.
  input: '^ *┃\n *┃(?<text>.*(\n *┃  .*)*)\n *┃\n *┃  \S.*\n *╹(▀{8}.*)?(\n .*){1,4}\z'
  placeholders: ['^Ask anything(…|\.\.\.)( ".*")?$']
  waiting: ['^ *┃.*\b(enter (confirm|submit|toggle)|esc dismiss)\b.*(\n .*){0,3}\z']
  working: ['^ *╹.*(\n .*){1,2}\besc (again to )?interrupt.*(\n .*){0,2}\z']
  noise: ['^.*\besc interrupt.*$']
