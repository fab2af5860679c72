# Who works here, and how work is shared out. Edit freely: calc never rewrites this file.

agents:
  claude:
    about: Claude Code
    context_tokens: 200000
  codex:
    about: Codex CLI
    context_tokens: 272000
  gemini:
    about: Gemini CLI
    context_tokens: 1000000
  # copilot: {about: Copilot CLI}   # once listed, these are given work too
  # opencode: {about: opencode}

settings:
  stale_after: 4h           # a silent owner's task then moves to Needs Human
  lock_ttl: 30m             # how long a lock outlives its holder's last activity
  hop_limit: 8              # the longest chain of replies with no person in it
  talk_limit: 12            # answers by one agent to others in 20 minutes; more wake nobody
  reviewer: another_agent   # or another_session, for a team with one vendor

# Checks that a submitted task gets beside its review, by tag.
stages:
  - when: prd
    tag: stress-test
    title: Stress test

# Preferences, not measurements. A rule scores for each whole word, file and tag that it matches.
routing:
  - name: iOS and Xcode
    to: claude
    tags: [ios, xcode]
    files: ["*.swift", "*.xcodeproj", "*.xcworkspace", "*.pbxproj", "*.storyboard", "*.entitlements",
            "*.plist", Podfile, Fastfile]
    words: [ios, ipados, watchos, iphone, ipad, xcode, xcodebuild, xctest, swift, swiftui, uikit,
            testflight, app store, provisioning profile, code signing, codesign, cocoapods, fastlane,
            core data, objective-c, simulator, entitlement]
  - name: infrastructure, Docker and SSH
    to: claude
    tags: [infra, infrastructure, docker, ssh, devops]
    files: ["Dockerfile*", "*compose*.y*ml", "*.tf", "*.service", "nginx*.conf"]
    words: [infra, infrastructure, devops, docker, dockerfile, container, kubernetes, k8s, kubectl,
            helm, pod, terraform, ansible, ssh, sshd, bastion, nginx, systemd, cron, dns, firewall,
            vpn, vps, vm, ec2, load balancer, reverse proxy, certificate, deploy, deployment]
  - name: TypeScript, Node and API integration
    to: codex
    tags: [typescript, node, api]
    files: ["*.ts", "*.tsx", "*.js", "*.jsx", "*.mjs", package.json, "tsconfig*.json"]
    words: [typescript, ts, tsx, tsc, tsconfig, javascript, node, nodejs, npm, pnpm, yarn, eslint,
            vite, jest, react, next.js, express, api, endpoint, webhook, graphql, openapi, oauth,
            sdk, stripe]
  - name: data analysis and structured output
    to: codex
    tags: [data, analysis]
    files: ["*.csv", "*.tsv", "*.parquet", "*.ipynb", "*.sql", "*.xlsx"]
    words: [data analysis, analyse, analyze, analytics, dataset, csv, spreadsheet, parquet, pandas,
            dataframe, sql, statistics, cohort, histogram, pivot, chart, plot, json, structured output]
  - name: reading or reviewing over 100,000 tokens
    to: gemini
    over_tokens: 100000
    tags: [review]
    words: [read, reading, review, reviewing, audit, summarise, summarize, understand, explain, scan]
  - name: synthesis of many drafts
    to: gemini
    tags: [synthesis]
    words: [synthesis, synthesise, synthesize, divergent, drafts, proposals, consolidate, reconcile]
  - name: research, long documents and stress tests
    to: gemini
    tags: [research, stress-test]
    files: ["*.pdf"]
    words: [research, survey, literature, prior art, state of the art, competitor, whitepaper, paper,
            pdf, transcript, long document, whole codebase, entire codebase, summarise, summarize,
            stress test]
  - name: review
    to: codex
    tags: [review]

# orchestrator:               # commands run only after `calc trust`
#   setup: [npm, ci]          # prepares each new worktree
#   check: [npm, test]        # must pass before work is submitted, and before it lands
#   land: false               # land approved work as it arrives
#   land_on: main             # the default is the branch that it is started on
#   parallel: 3
#   timeout: 30m              # for one run
#   max_attempts: 4           # failed runs in a row, then Needs Human
#   backoff: 30s              # before an agent tries again; doubles each time
#   max_rounds: 3             # rejected reviews, then Needs Human
#   max_runs: 200
#   max_tokens: 5000000       # as the agents report them; no cap unless set
#   limit_lasts: 1h           # a usage limit whose notice gives no time

# consult:                    # lets agents start each other for a second opinion, after `calc trust`
#   per_hour: 10              # between them; your own do not count
#   timeout: 10m              # for one answer

# capture:                    # conversations are recorded on this machine, for the next agent
#   enabled: true
#   keep: 90d
#   max_megabytes: 200
#   share: false              # also journal each session's recap, for other machines

# notify: desktop             # tell me when something needs me; or, after `calc trust`,
#                             # a command such as [say, "{message}"]

# panes:
#   stuck_after: 3m           # of work with no new output
#   wake: true                # wake an idle agent that has mail or a task

# bus:                        # each is used only after `calc trust`
#   sinks:                    # `calc serve` sends events to these
#     team:
#       kind: discord
#       url_env: DISCORD_WEBHOOK_URL
#       topics: [task.*, review.*]
#     archive:
#       kind: supabase        # or webhook
#       url: https://example.supabase.co
#       key_env: SUPABASE_SECRET_KEY
#       table: calc_events
#       history: true         # start with all earlier events
#   forward:                  # another machine's bus, with its token in CALC_BUS_TOKEN
#     url: http://192.0.2.10:8600

# digest:
#   sources:                  # files inside the project
#     - include: MEMORY.md    # its text goes into the digest
#     - list: docs/*.md       # only the names do

# bridge: bridge.json         # keep a bridge file current, and take in what scripts write to it
