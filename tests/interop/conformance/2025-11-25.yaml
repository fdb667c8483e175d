# What mcpgen does not offer. A listed scenario that passes fails the run too.
server:
  # Subscriptions to a resource.
  - resources-subscribe
  - resources-unsubscribe
  # Logs go to standard error.
  - logging-set-level
  - tools-call-with-logging
  # Requests to the client, which need a stored session. Over stdio, test_questions.py asks them.
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
