# A team that researches, codes and reviews, and leaves a script in ./output.
# WIKI is the MediaWiki site to search. The sandbox needs Linux and bubblewrap.
#
#   WIKI=https://en.wikipedia.org rtvoice serve -c examples/team/rtvoice.yaml
#
# Try "Write me a script that turns furlongs into metres." It needs
# OPENAI_API_KEY, or a model that can call tools:
#
# models: {default: {provider: ollama, model: qwen3}}

instructions: You are a friendly voice assistant. Hand every request for a script to the Lead.
greeting: Hello. What script shall we write for you?
idle_timeout: 5m

tools:
  search:
    description: Search the encyclopedia, and get an excerpt of each of the best pages.
    parameters:
      type: object
      properties:
        words: {type: string, description: A few words to search for.}
      required: [words]
    http:
      url: ${WIKI}/w/rest.php/v1/search/page
      query: {q: "{words}", limit: 5}
      headers: {User-Agent: rtvoice-example (https://github.com/rtvoice/rtvoice)}
    effect: read

# Each of them also gets AGENTS.md, which is beside this file.
subagents:
  - name: Lead
    description: Has a small script researched, written and reviewed.
    instructions: >
      Get the facts from the Researcher, and pass them to the Coder. Give the
      Coder's file to the Reviewer in input_files. If the review finds a fault,
      give it and the file back to the Coder, once. Name the file in done.
    holding_instruction: I'll put the team on it. This takes a minute or two.
    result_instructions: Say what the script does and what it is called. Do not read out code.
    children: [Researcher, Coder, Reviewer]
    workspace: true # files pass through it
    todo: true
    max_iterations: 20
    max_requests: 60 # for the whole team
    timeout: 10m

  - name: Researcher
    description: Finds facts and formulas, and says which page each comes from.
    instructions: Use search, and report only what it shows.
    handoff: false
    model: inherit
    tools: [search]

  - name: Coder
    description: Writes one script, runs it, and returns the file.
    instructions: Write the script, and try it with run_command until it works. Name it in done.
    handoff: false
    model: inherit
    context: none
    workspace: {commands: true, command_timeout: 20s}
    timeout: 5m

  - name: Reviewer
    description: Reads the files that it is given, and reports their faults.
    instructions: Read each file. Check it against the facts in your task, and change nothing.
    handoff: false
    model: inherit
    context: none
    mode: plan
