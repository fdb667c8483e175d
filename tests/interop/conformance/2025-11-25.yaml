# What a server of tools does not offer. A listed scenario that passes fails the run too.
server:
  # Resources, prompts and their completion.
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - completion-complete
  # Logs go to standard error.
  - logging-set-level
  - tools-call-with-logging
  # Requests to the client, and the sessions that they need.
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - server-sse-multiple-streams:server-sse-multiple-streams-session
