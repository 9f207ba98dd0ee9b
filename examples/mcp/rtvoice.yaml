# A note keeper with no code. Its tools come from the official filesystem MCP
# server, which npx fetches on first use, and which is confined to ./notes.
#
#   rtvoice check -c examples/mcp/rtvoice.yaml    lists the tools
#   rtvoice serve -c examples/mcp/rtvoice.yaml
#
# Try "Add eggs to my shopping list." It needs OPENAI_API_KEY, or a model that
# can call tools:
#
# models: {default: {provider: ollama, model: qwen3}}

instructions: You are a friendly voice assistant. Hand anything about notes to the Note Keeper.
greeting: Hello. Shall I read you a note, or write one?
idle_timeout: 5m

mcp_servers:
  notes:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem@2026.8.31", notes]
    allow: [list_directory, read_text_file, write_file]
    trust_annotations: true # the first two say that they only read
    tools:
      write_file:
        effect: edit
        confirm: true
        confirm_template: "Save {path} as: {content}"   # a read-back has 2,000 bytes at most, so notes are short

subagents:
  - name: Note Keeper
    description: Reads, writes and changes the user's notes.
    instructions: >
      The notes are short Markdown files in the folder ".". List it to find one.
      write_file replaces a whole note, so read it first, and keep what it holds.
    holding_instruction: Let me get your notes.
    mcp_servers: [notes]
