//! Sorting issues by their labels.

use mcpgen_runtime::{Context, Error, ErrorCode, Result, mcp_prompt, mcp_resource, mcp_tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use team_api::issue::*;
use team_api::types::{Issue, IssueLabelsOption, Label};

use crate::Repository;

#[derive(Deserialize, JsonSchema)]
pub struct LabelIssues {
    #[serde(flatten)]
    pub repository: Repository,
    /// Issues are labelled if their title holds this, in any case.
    #[schemars(length(min = 3))]
    pub word: String,
    /// The name of a label that the repository has.
    pub label: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Labelled {
    /// The numbers of the issues that got the label.
    pub issues: Vec<i64>,
}

/// Gives a label to every open issue that has a word in its title.
#[mcp_tool(write, idempotent, output = Labelled, calls(issue_add_label))]
pub async fn label_issues(cx: &Context, args: LabelIssues) -> Result<Labelled> {
    let LabelIssues { repository, word, label } = args;
    let label = find_label(cx, &repository, &label).await?;
    let Repository { owner, repo } = &repository;

    let open = IssueListIssuesArgs::new(owner, repo).r#type(IssueListIssuesType::Issues).limit(50);
    let open = issue_list_issues(cx, open).items().collect_all().await?;
    let wanting = open.iter().filter(|issue| mentions(issue, &word) && !has_label(issue, label));
    let issues = Vec::from_iter(wanting.filter_map(|issue| issue.number));

    for &number in &issues {
        let labels = IssueLabelsOption::default().labels(vec![label.into()]);
        issue_add_label(cx, IssueAddLabelArgs::new(owner, repo, number).body(labels)).await?;
    }
    Ok(Labelled { issues })
}

/// The labels of a repository, and what each is for.
#[mcp_resource(uri = "team://{owner}/{repo}/labels", mime_type = "text/markdown")]
pub async fn label_guide(cx: &Context, repository: Repository) -> Result<String> {
    let line = |label: Label| {
        format!("- {}: {}\n", label.name.unwrap_or_default(), label.description.unwrap_or_default())
    };
    Ok(labels(cx, &repository).await?.into_iter().map(line).collect())
}

/// Sorts a repository's open issues under its labels.
#[mcp_prompt]
pub async fn triage(cx: &Context, repository: Repository) -> Result<String> {
    let name = format!("{}/{}", repository.owner, repository.repo);
    let guide = label_guide(cx, repository).await?;
    Ok(format!("Read the open issues of {name}, and sort them with label_issues under:\n{guide}"))
}

async fn labels(cx: &Context, Repository { owner, repo }: &Repository) -> Result<Vec<Label>> {
    issue_list_labels(cx, IssueListLabelsArgs::new(owner, repo)).items().collect_all().await
}

async fn find_label(cx: &Context, repository: &Repository, name: &str) -> Result<i64> {
    let labels = labels(cx, repository).await?;
    let found = labels.iter().find(|label| label.name.as_deref() == Some(name));
    found.and_then(|label| label.id).ok_or_else(|| {
        let known = Vec::from_iter(labels.iter().filter_map(|label| label.name.as_deref()));
        Error::new(
            ErrorCode::NotFound,
            format!("There is no label {name:?}. Use one of {known:?}."),
        )
    })
}

fn mentions(issue: &Issue, word: &str) -> bool {
    issue.title.as_ref().is_some_and(|title| title.to_lowercase().contains(&word.to_lowercase()))
}

fn has_label(issue: &Issue, label: i64) -> bool {
    issue.labels.iter().flatten().any(|known| known.id == Some(label))
}

#[cfg(test)]
mod tests {
    use mcpgen_runtime::TestDouble;

    use super::*;

    fn gitea() -> (TestDouble, Context) {
        let bug = || Label::default().id(7).name("bug");
        let gitea = TestDouble::new();
        gitea.on(issue_list_labels, move |_| Ok(vec![bug()]));
        gitea.on(issue_add_label, move |_| Ok(vec![bug()]));
        gitea.on(issue_list_issues, move |_| {
            Ok(vec![
                Issue::default().number(1).title("Crash on start"),
                Issue::default().number(2).title("A dark theme"),
                Issue::default().number(3).title("Another crash").labels(vec![bug()]),
            ])
        });
        (gitea.clone(), team_api::api().client_of(gitea).unwrap())
    }

    fn crashes_as(label: &str) -> LabelIssues {
        let repository = Repository { owner: "acme".into(), repo: "app".into() };
        LabelIssues { repository, word: "crash".into(), label: label.into() }
    }

    #[tokio::test]
    async fn only_issues_that_lack_the_label_get_it() {
        let (gitea, cx) = gitea();
        assert_eq!(label_issues(&cx, crashes_as("bug")).await.unwrap().issues, [1]);
        let labels = IssueLabelsOption::default().labels(vec![7.into()]);
        let expected = IssueAddLabelArgs::new("acme", "app", 1).body(labels);
        assert_eq!(gitea.calls(issue_add_label), [expected]);
    }

    #[tokio::test]
    async fn an_unknown_label_changes_nothing() {
        let (gitea, cx) = gitea();
        let error = label_issues(&cx, crashes_as("bgu")).await.err().unwrap();
        assert_eq!(error.code(), ErrorCode::NotFound);
        assert_eq!(gitea.called(), ["issue_list_labels"]);
    }
}
