CREATE TABLE mcpgen_people (
    -- Random. It names one kept credential, and grants refer to it.
    id TEXT PRIMARY KEY,
    server TEXT NOT NULL,
    -- A hash of the settings that say where the credential is from, and where it may go.
    source TEXT NOT NULL,
    person TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The credential and what the backend says of the person, encrypted.
    sealed TEXT NOT NULL,
    -- Counts the changes to what is sealed.
    version BIGINT NOT NULL,
    signed_in_at BIGINT NOT NULL,
    checked_at BIGINT NOT NULL,
    -- The renewal that is under way, and when its turn lapses if its process dies.
    held_by TEXT,
    held_until BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX mcpgen_people_person ON mcpgen_people (source, person);

-- Clients that registered. Those that have a document of their own are not stored.
CREATE TABLE mcpgen_clients (
    id TEXT PRIMARY KEY,
    server TEXT NOT NULL,
    name TEXT NOT NULL,
    -- Separated by spaces, as are scopes.
    redirects TEXT NOT NULL,
    secret_hash TEXT,
    -- 1 once somebody has signed in through it.
    is_used BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX mcpgen_clients_age ON mcpgen_clients (expires_at);
CREATE INDEX mcpgen_clients_kind ON mcpgen_clients (server, is_used, expires_at);

-- Sign-ins whose browser is away at the provider.
CREATE TABLE mcpgen_pending_sign_ins (
    id TEXT PRIMARY KEY,
    server TEXT NOT NULL,
    sealed TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX mcpgen_pending_sign_ins_age ON mcpgen_pending_sign_ins (expires_at, server);

-- What one person has allowed one client.
CREATE TABLE mcpgen_grants (
    id TEXT PRIMARY KEY,
    server TEXT NOT NULL,
    -- A row of mcpgen_people.
    person TEXT NOT NULL,
    client_id TEXT NOT NULL,
    client_name TEXT NOT NULL,
    client_secret_hash TEXT,
    redirect TEXT NOT NULL,
    -- Null for all of the person's roles.
    scopes TEXT,
    code_hash TEXT NOT NULL UNIQUE,
    challenge TEXT NOT NULL,
    -- The part that all its refresh tokens share, and the one in force. Null until the code is used.
    family_hash TEXT UNIQUE,
    refresh_hash TEXT,
    salt TEXT,
    created_at BIGINT NOT NULL,
    renewed_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX mcpgen_grants_person ON mcpgen_grants (person);
CREATE INDEX mcpgen_grants_age ON mcpgen_grants (expires_at);

CREATE TABLE mcpgen_access_tokens (
    hash TEXT PRIMARY KEY,
    grant_id TEXT NOT NULL,
    scopes TEXT,
    expires_at BIGINT NOT NULL
);
CREATE INDEX mcpgen_access_tokens_grant ON mcpgen_access_tokens (grant_id);
CREATE INDEX mcpgen_access_tokens_age ON mcpgen_access_tokens (expires_at);

CREATE TABLE mcpgen_browser_sessions (
    id TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX mcpgen_browser_sessions_person ON mcpgen_browser_sessions (person);

-- Joins the events of a call that needed approval into one entry.
ALTER TABLE mcpgen_journal ADD COLUMN approval_id TEXT;
CREATE INDEX mcpgen_journal_approval ON mcpgen_journal (approval_id, id) WHERE approval_id IS NOT NULL;
-- Version 0.1 sorted a payload's keys, so the id comes first where there is one.
UPDATE mcpgen_journal SET approval_id = SUBSTR(payload, 14, 8) WHERE payload LIKE '{"approval":"%';
-- Its refusals name the approval only in the last words of their reason.
UPDATE mcpgen_journal SET approval_id = (
    SELECT asked.approval_id FROM mcpgen_journal asked
    WHERE asked.approval_id = SUBSTR(mcpgen_journal.payload, LENGTH(mcpgen_journal.payload) - 12, 8)
    AND asked.kind = 'approval.requested' AND asked.tool = mcpgen_journal.tool
) WHERE kind = 'tool.rejected' AND outcome = 'needs_approval';
UPDATE mcpgen_journal SET approval_id = (
    SELECT MAX(intent.approval_id) FROM mcpgen_journal intent WHERE intent.call_id = mcpgen_journal.call_id
) WHERE kind = 'tool.completed' AND call_id IN (SELECT call_id FROM mcpgen_journal WHERE approval_id IS NOT NULL);

-- The decision in force.
ALTER TABLE mcpgen_approvals ADD COLUMN decided_by TEXT;
ALTER TABLE mcpgen_approvals ADD COLUMN decided_verified BIGINT NOT NULL DEFAULT 0;
ALTER TABLE mcpgen_approvals ADD COLUMN decided_at BIGINT NOT NULL DEFAULT 0;
-- Counts the changes of its status and its decision.
ALTER TABLE mcpgen_approvals ADD COLUMN version BIGINT NOT NULL DEFAULT 1;
-- The call that spent it, which alone can give it back.
ALTER TABLE mcpgen_approvals ADD COLUMN spent_by TEXT;
-- What the tool was when it was asked for.
ALTER TABLE mcpgen_approvals ADD COLUMN title TEXT;
ALTER TABLE mcpgen_approvals ADD COLUMN description TEXT;
ALTER TABLE mcpgen_approvals ADD COLUMN method TEXT;
ALTER TABLE mcpgen_approvals ADD COLUMN path TEXT;
DROP INDEX mcpgen_approvals_fingerprint;
CREATE INDEX mcpgen_approvals_call ON mcpgen_approvals (fingerprint, status, requested_at);
CREATE INDEX mcpgen_approvals_list
    ON mcpgen_approvals (server, expires_at, status, caller, tool, requested_at, id);
CREATE INDEX mcpgen_approvals_work ON mcpgen_approvals (work_id, status) WHERE work_id IS NOT NULL;
CREATE INDEX mcpgen_approvals_readable ON mcpgen_approvals (expires_at) WHERE arguments IS NOT NULL;

-- A question now stays once it is answered, for as long as its work does.
ALTER TABLE mcpgen_questions ADD COLUMN answer TEXT;
ALTER TABLE mcpgen_questions ADD COLUMN answered_by TEXT;
ALTER TABLE mcpgen_questions ADD COLUMN answered_verified BIGINT NOT NULL DEFAULT 0;
ALTER TABLE mcpgen_questions ADD COLUMN answered_at BIGINT NOT NULL DEFAULT 0;
CREATE INDEX mcpgen_questions_open ON mcpgen_questions (work_id) WHERE answer IS NULL;

-- The events that change what the approvals page lists.
CREATE INDEX mcpgen_journal_decisions ON mcpgen_journal (server, id)
    WHERE substr(kind, 1, 9) IN ('approval.', 'human.inp', 'work.fail');
