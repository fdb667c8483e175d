//! Changing a repository, by pull request only.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mcpgen_runtime::{Context, ErrorCode, Result, mcp_tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use team_api::repository::*;
use team_api::types::{
    CreateBranchRepoOption, CreateFileOptions, CreatePullRequestOption, UpdateFileOptions,
};

use crate::Repository;

#[derive(Deserialize, JsonSchema)]
pub struct Change {
    #[serde(flatten)]
    pub repository: Repository,
    /// A name for the new branch, which is made under `agent/`.
    #[schemars(pattern("^[a-z0-9-]+$"))]
    pub branch: String,
    /// The title of the commit and of the pull request.
    pub title: String,
    /// The file to add or to replace.
    pub path: String,
    /// All of its new text.
    pub text: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Proposal {
    /// Where a person can review the change.
    pub url: Option<String>,
}

/// Opens a pull request that adds or replaces one file.
#[mcp_tool(
    write,
    output = Proposal,
    calls(repo_create_branch, repo_create_file, repo_update_file, repo_create_pull_request)
)]
pub async fn propose_change(cx: &Context, change: Change) -> Result<Proposal> {
    let Change { repository: Repository { owner, repo }, title, path, .. } = &change;
    let (branch, content) =
        (format!("agent/{}", change.branch), BASE64_STANDARD.encode(&change.text));

    // The reads come first, so that a wrong name leaves nothing half-done.
    let base =
        repo_get(cx, RepoGetArgs::new(owner, repo)).await?.default_branch.unwrap_or_default();
    let old_sha = match repo_get_contents(cx, RepoGetContentsArgs::new(owner, repo, path)).await {
        Ok(file) => file.sha,
        Err(error) if error.code() == ErrorCode::NotFound => None,
        Err(error) => return Err(error),
    };

    let new_branch = CreateBranchRepoOption::new(&branch).old_ref_name(&base);
    repo_create_branch(cx, RepoCreateBranchArgs::new(owner, repo).body(new_branch)).await?;
    if let Some(sha) = old_sha {
        let file = UpdateFileOptions::new(content, sha).branch(&branch).message(title);
        repo_update_file(cx, RepoUpdateFileArgs::new(owner, repo, path, file)).await?;
    } else {
        let file = CreateFileOptions::new(content).branch(&branch).message(title);
        repo_create_file(cx, RepoCreateFileArgs::new(owner, repo, path, file)).await?;
    }
    let request = CreatePullRequestOption::default().head(branch).base(base).title(title);
    let request = RepoCreatePullRequestArgs::new(owner, repo).body(request);
    Ok(Proposal { url: repo_create_pull_request(cx, request).await?.html_url })
}

#[cfg(test)]
mod tests {
    use mcpgen_runtime::{Error, TestDouble};
    use team_api::types::{self, ContentsResponse};

    use super::*;

    /// Proposes a new README to a Gitea that answers a look at the old one with this.
    async fn propose(old: Result<ContentsResponse>) -> (TestDouble, Result<Proposal>) {
        let gitea = TestDouble::new();
        gitea
            .on(repo_get, |_| Ok(types::Repository::default().default_branch("trunk")))
            .on(repo_get_contents, move |_| old.clone())
            .on(repo_create_branch, |_| Ok(Default::default()))
            .on(repo_create_file, |_| Ok(Default::default()))
            .on(repo_update_file, |_| Ok(Default::default()))
            .on(repo_create_pull_request, |_| Ok(Default::default()));
        let change = Change {
            repository: Repository { owner: "acme".into(), repo: "app".into() },
            branch: "greeting".into(),
            title: "Say hello".into(),
            path: "README.md".into(),
            text: "Hello".into(),
        };
        let cx = team_api::api().client_of(gitea.clone()).unwrap();
        (gitea, propose_change(&cx, change).await)
    }

    #[tokio::test]
    async fn a_file_that_exists_is_replaced_on_a_new_branch() {
        let (gitea, _) = propose(Ok(ContentsResponse::default().sha("1f"))).await;
        let file =
            UpdateFileOptions::new("SGVsbG8=", "1f").branch("agent/greeting").message("Say hello");
        assert_eq!(gitea.calls(repo_update_file)[0].body, file);
        let request = gitea.calls(repo_create_pull_request).remove(0).body.unwrap();
        assert_eq!(request.base.as_deref(), Some("trunk"));
    }

    #[tokio::test]
    async fn a_missing_file_is_added() {
        let (gitea, _) = propose(Err(Error::new(ErrorCode::NotFound, "No such file."))).await;
        let writes = ["repo_create_branch", "repo_create_file", "repo_create_pull_request"];
        assert_eq!(gitea.called()[2..], writes);
    }

    #[tokio::test]
    async fn nothing_is_written_if_a_read_fails() {
        let (gitea, outcome) = propose(Err(Error::new(ErrorCode::Unavailable, "Down."))).await;
        assert!(outcome.is_err());
        assert_eq!(gitea.called(), ["repo_get", "repo_get_contents"]);
    }
}
