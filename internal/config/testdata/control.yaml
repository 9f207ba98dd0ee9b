greeting: [Hello., "Hi, {{name|there}}."]
interruptible_greeting: false
end_call: false
phrases:
  holding: One moment.
  progress: [Still looking., Nearly there.]
  failure: Something broke.
  idle: Are you there?
  limit: Our time is up.
  goodbye: Bye now.
  transfer: Putting you through.
transfers:
  - {name: front desk, description: Complaints., number: +1 (555) 010-0100}
  - name: kitchen
    number: sip:kitchen@pbx.example.com
limits: {duration: 30m, tokens: 200000, cost: 2.50}
prices:
  house-voice: {input: 1, cached: 2, output: 3, input_audio: 4, cached_audio: 5, output_audio: 6}
  house-ears: {minute: 0.01}
  house-text: {input: 0}
voice:
  url: ws://127.0.0.1:9000
  context_tokens: 8000
  fallback: {url: "ws://127.0.0.1:9001", model: house-voice, transcription: house-ears}
models:
  default: {base_url: "http://127.0.0.1:9002/v1", model: house-text}
subagents:
  - {name: Desk, description: Books., holding_instruction: [Checking., Looking.]}
server: {token: a-long-enough-test-token, public_url: "https://voice.example.com", echo_guard: true}
phone:
  fallback_number: +15550199
  twilio: {auth_token: twilio-token, account_sid: AC123, base_url: "http://127.0.0.1:9003"}
  telnyx:
    public_key: AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=
    api_key: KEY-telnyx-secret
    account_sid: acc-1
    application_sid: 1293384261075731499
    base_url: http://127.0.0.1:9004/v2
