CREATE TABLE mcpgen_schema (version BIGINT NOT NULL);
INSERT INTO mcpgen_schema VALUES (0);

CREATE TABLE mcpgen_journal (
    id COUNTER,
    occurred_at BIGINT NOT NULL,
    recorded_at BIGINT NOT NULL,
    kind TEXT NOT NULL,
    server TEXT NOT NULL,
    caller TEXT NOT NULL,
    tool TEXT,
    call_id TEXT,
    work_id TEXT,
    outcome TEXT,
    payload TEXT NOT NULL
);
CREATE INDEX mcpgen_journal_time ON mcpgen_journal (occurred_at);
CREATE INDEX mcpgen_journal_call ON mcpgen_journal (call_id) WHERE call_id IS NOT NULL;
CREATE INDEX mcpgen_journal_work ON mcpgen_journal (work_id, id) WHERE work_id IS NOT NULL;

CREATE TABLE mcpgen_approvals (
    id TEXT PRIMARY KEY,
    -- A hash of all that the approval is bound to.
    fingerprint TEXT NOT NULL,
    status TEXT NOT NULL,
    server TEXT NOT NULL,
    caller TEXT NOT NULL,
    tool TEXT NOT NULL,
    effect TEXT NOT NULL,
    work_id TEXT,
    requested_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- The time that the agent gets once it is allowed.
    lifetime BIGINT NOT NULL,
    reason TEXT,
    -- Kept only while a person may still need to read them.
    arguments TEXT,
    size BIGINT NOT NULL,
    preview TEXT NOT NULL,
    -- When the webhook is next due, or 0 for never.
    notify_at BIGINT NOT NULL,
    notify_tries BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX mcpgen_approvals_fingerprint ON mcpgen_approvals (fingerprint);
CREATE INDEX mcpgen_approvals_status ON mcpgen_approvals (status, expires_at);

CREATE TABLE mcpgen_works (
    id TEXT PRIMARY KEY,
    -- A hash of the server and the caller.
    owner TEXT NOT NULL,
    server TEXT NOT NULL,
    caller TEXT NOT NULL,
    status TEXT NOT NULL,
    kind TEXT NOT NULL,
    objective TEXT NOT NULL,
    parent TEXT,
    agent_name TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    calls BIGINT NOT NULL DEFAULT 0,
    -- The call whose turn it is, and when that lapses if its process dies.
    held_by TEXT,
    held_until BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX mcpgen_works_owner ON mcpgen_works (owner, updated_at);

-- Only those that are open.
CREATE TABLE mcpgen_questions (
    id TEXT PRIMARY KEY,
    work_id TEXT NOT NULL,
    question TEXT NOT NULL,
    asked_at BIGINT NOT NULL
);

CREATE TABLE mcpgen_claims (id TEXT PRIMARY KEY, held_until BIGINT NOT NULL);
CREATE INDEX mcpgen_claims_time ON mcpgen_claims (held_until);
