mode: accept_edits
ceiling: confidential
max_depth: 3
output_dir: results
project_instructions: rules.md
voice: {provider: openai, mcp_servers: [shop]}

models:
  default: {model: big}
  fast: {model: small}

tools:
  verify:
    description: Check a PIN.
    parameters: {type: object, properties: {pin: {type: string}}}
    http: {url: "http://127.0.0.1:9001/verify"}
    effect: edit
    repeatable: true
    confirm: key
    confirm_template: Try {pin}
    requires: [account]
    sets: {customer: customer.id}
    max_attempts: 2
    level: internal
    ceiling: restricted
    timeout: 5s

mcp_servers:
  notes:
    command: bin/notes
    args: [--port, 007, " padded "]
    env: {NOTES_KEY: written-in-the-file}
    dir: data
    allow: ["read_*", write_file]
    trust_annotations: true
    effect: edit
    confirm: true
    level: internal
    ceiling: confidential
    requires: [customer]
    timeout: 9s
    tools:
      write_file: {effect: write, confirm: false, requires: [], confirm_template: "Save {path}"}
  shop:
    url: http://127.0.0.1:9002/mcp
    headers: {authorization: "Bearer ${TEST_KEY}"}

subagents:
  - name: Lead
    description: Leads.
    reasoning_effort: high
    max_requests: 50
    max_tokens: 9000
    background: true
    context: none
    mode: default
    ceiling: internal
    tools: [verify]
    mcp_servers: [notes, shop]
    fetch_url: true
    inherit_tools: true
    allowed_tools: ["*"]
    disallowed_tools: [notes/write_file]
    todo: true
    report_progress: true
    workspace: {dir: work, commands: true, unsandboxed: true, command_timeout: 20s, max_output: 500, level: internal}
    skills: [skills/tone, {path: skills/units, preload: true}]
    children:
      - Coder
      - {agent: Coder, name: Tester, description: Tests., instructions: Write only tests.}
    dynamic: {delegate: true, create_agent: true, llm_task: true, agents_list: true, explore: true, models: [fast], grant: [verify]}
  - name: Coder
    description: Codes.
    handoff: false
    model: inherit
    max_depth: 0
    workspace: true
    fetch_url: false

phone: {ceiling: public}
