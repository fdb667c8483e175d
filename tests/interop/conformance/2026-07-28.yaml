# What mcpgen does not offer. A listed scenario that passes fails the run too.
server:
  # Sampling and roots.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-capability-check
  - input-required-result-multiple-input-requests
  # It answers a question that was never asked. We ask, since an answer counts only with its sealed state.
  - input-required-result-ignore-extra-params
