//! What the verb of an operation's name or summary says that it does.
//!
//! This knows general English, and nothing of any one API or of HTTP.

use mcpgen_catalog::names::snake_case;

/// The verb of a name or a summary stands near its start, so no more than this is read.
const MAX_CHARS: usize = 200;

/// What a verb does to data, from the mildest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Action {
    Read,
    Change,
    /// Makes or does something anew each time.
    Create,
    Delete,
}

/// Words that are nearly always verbs in an API.
const VERBS: [(Action, &str); 4] = [
    (
        Action::Read,
        "browse calculate compare describe evaluate fetch find get inspect lookup read resolve \
         retrieve show validate",
    ),
    (
        Action::Change,
        "activate approve assign attach cancel deactivate detach disable disassociate disconnect \
         enable flush invalidate kill logout modify reject rename reset shutdown subscribe suspend \
         unassign unblock \
         unlink unlock unpublish unsubscribe",
    ),
    (
        Action::Create,
        "add append create insert publish reboot regenerate register reindex resend restart send \
         submit upsert",
    ),
    (
        Action::Delete,
        "delete deregister destroy erase purge remove revoke terminate truncate uninstall unregister \
         wipe",
    ),
];

/// Words that are as often nouns or adjectives, as in `update_history` or "Open orders".
const ALSO_NOUNS: [(Action, &str); 4] = [
    (
        Action::Read,
        "check count download estimate export list preview query return search view watch",
    ),
    (
        Action::Change,
        "accept apply archive block change clear close confirm edit exchange install lock mark \
         merge move open pause put refresh replace restore resume save set share stop update write",
    ),
    (Action::Create, "copy execute import invite push rotate run start transfer trigger upload"),
    (Action::Delete, "drop"),
];

/// Things whose names start like an order. Each counts as one word, also in the plural.
const NOUN_PHRASES: &str = "add_on block_hash block_height block_number cancel_reason delete_marker \
                            drop_down drop_off exchange_rate merge_request open_issue open_order \
                            open_position run_log start_date start_time transfer_rate";

/// After one of these, the word before was a verb: "Open a dialog".
const DETERMINERS: [&str; 8] = ["a", "all", "an", "any", "my", "the", "this", "your"];

/// The verbs that only look, whatever their object. "Validate", "check", "export" and "resolve"
/// are not among them: what a POST validates, it often marks as valid.
const LOOKS: &str = "browse count describe fetch filter find get inspect list lookup paginate query \
                     read retrieve scroll search show";

/// "Get a token" makes one, and "Query with SQL" runs whatever it is given.
const NOT_ONLY_LOOKED_AT: &str = "credential credentials cypher graphql mutation new otp password \
                                  presigned secret signed sql statement token";

/// The verb that was found in a text.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Verb {
    pub action: Action,
    /// Whether it leads its text and can hardly be a noun. If not, other signs may outweigh it.
    pub is_certain: bool,
}

impl Verb {
    /// The verb of an identifier, such as `DeleteQueue` or `auth.revoke`. It is the first one, so
    /// `list_delete_markers` reads.
    pub(super) fn of_name(name: &str) -> Option<Self> {
        // In `ChangeOrders_QueryItem`, all before the separator names a resource.
        let member = name.rsplit_once(['_', '.']).map(|(_, member)| words(member));
        let member_reads = matches!(member.as_deref(), Some([verb, _, ..]) if action_of(verb) == Some(Action::Read));
        let words = words(name);
        let (first, rest) = words.split_first()?;
        if let Some(action) = action(&VERBS, first) {
            return Some(Self { action, is_certain: true });
        }
        let action = match action(&ALSO_NOUNS, first) {
            _ if member_reads => Action::Read,
            // In `run_get` the first word was a noun after all.
            Some(_) if rest.iter().any(|it| action(&VERBS, it) == Some(Action::Read)) => {
                Action::Read
            }
            // Alone, as in `archive`, it is more likely a noun.
            Some(action) if action == Action::Read || !rest.is_empty() => action,
            // So was "delete" in `stages_delete_list`. A last "get" may only be the method.
            _ if rest
                .last()
                .is_some_and(|it| it != "get" && action_of(it) == Some(Action::Read)) =>
            {
                Action::Read
            }
            _ => rest.iter().find_map(|word| {
                action(&VERBS, word).or(action(&ALSO_NOUNS, word).filter(|it| *it == Action::Read))
            })?,
        };
        Some(Self { action, is_certain: false })
    }

    /// The verb that a sentence starts with, such as "Revoke" or "Revokes". HTML tags are skipped.
    pub(super) fn of_sentence(text: &str) -> Option<Self> {
        let words = words(after_tags(text));
        let (first, rest) = words.split_first().filter(|(first, rest)| !is_noun(first, rest))?;
        let among = |table| stems(first).find_map(|stem| action(table, &stem));
        if let Some(action) = among(&VERBS) {
            return Some(Self { action, is_certain: true });
        }
        let has_object = rest.first().is_some_and(|next| DETERMINERS.contains(&next.as_str()));
        let action = among(&ALSO_NOUNS).filter(|action| has_object || *action == Action::Read)?;
        Some(Self { action, is_certain: false })
    }

    /// The verb that starts a summary and also ends a name, or stands inside it: `stop` in
    /// "Stop VM" and `vm_stop`. Either alone could be a noun.
    pub(super) fn shared_by(summary: &str, name: &str) -> Option<Self> {
        let summary = words(after_tags(summary));
        let (first, rest) = summary.split_first().filter(|(first, rest)| !is_noun(first, rest))?;
        let name = words(name);
        let verb = stems(first)
            .find(|stem| name.last() == Some(stem) || name.iter().skip(1).any(|it| it == stem))?;
        let action = action_of(&verb).filter(|_| !rest.is_empty() && verb != "open")?;
        Some(Self { action, is_certain: true })
    }

    pub(super) fn reads(self) -> bool {
        self.action == Action::Read
    }
}

/// Whether an operation's name or summary starts with a verb that only looks, and neither says that
/// more is done. A wrong yes opens a write and a wrong no costs a line of settings, so doubt is a no.
pub(super) fn only_looks(name: &str, summary: &str) -> bool {
    let (of_name, of_summary) = (Verb::of_name(name), Verb::of_sentence(summary));
    let (name, summary) = (words(name), words(after_tags(summary)));
    let changes = |word: &str| action_of(word).is_some_and(|it| it != Action::Read);
    // As in "Finds or creates a user".
    let does_more = |words: &[String]| {
        words.iter().any(|word| lists(NOT_ONLY_LOOKED_AT, word))
            || words.iter().zip(words.iter().skip(1)).any(|(joint, next)| {
                lists("and or then", joint) && stems(next).any(|stem| changes(&stem))
            })
    };
    let name_changes = name.iter().any(|it| action(&VERBS, it).is_some() && changes(it))
        || of_name.is_some_and(|verb| !verb.reads())
        // Whatever follows in `listAndPop`, it is not known to be a look.
        || name.windows(2).any(|pair| lists("and or", &pair[0]) && !lists(LOOKS, &pair[1]))
        || (matches!(&name[..], [_, last] if changes(last)) && name == summary);
    let summary_changes = of_summary.is_some_and(|verb| !verb.reads());
    if name_changes || summary_changes || does_more(&name) || does_more(&summary) {
        return false;
    }
    let summary_looks = summary.first().is_some_and(|it| stems(it).any(|it| lists(LOOKS, &it)));
    // In `search_index` and `list_update`, the first word may name the thing that is changed.
    let has_verb = of_name.is_some_and(|verb| verb.is_certain)
        || of_summary.is_some()
        || (summary.is_empty() && !name.last().is_some_and(|last| changes(last)));
    summary_looks || (has_verb && name.first().is_some_and(|first| lists(LOOKS, first)))
}

/// What one word does where it is known to be a verb, as at the end of a scope.
pub(super) fn action_of(word: &str) -> Option<Action> {
    action(&VERBS, word).or_else(|| action(&ALSO_NOUNS, word))
}

/// The first words of an identifier or a sentence, in lower case.
pub(super) fn words(text: &str) -> Vec<String> {
    let start: String = text.chars().take(MAX_CHARS).collect();
    let mut words: Vec<String> = Vec::new();
    for word in snake_case(&start).split_terminator('_') {
        let phrase = |first: &String| format!("{first}_{}", word.trim_end_matches('s'));
        match words.last_mut().filter(|last| lists(NOUN_PHRASES, &phrase(last))) {
            Some(last) => *last += word,
            None => words.push(word.to_owned()),
        }
    }
    words
}

/// As in "Registers of a store".
fn is_noun(word: &str, rest: &[String]) -> bool {
    rest.first().is_some_and(|next| next == "of") && action_of(word) != Some(Action::Read)
}

fn after_tags(mut text: &str) -> &str {
    while let Some(tag) = text.trim_start().strip_prefix('<') {
        text = tag.split_once('>').map_or("", |(_, after)| after);
    }
    text
}

/// The word, and what it may be the third person of.
fn stems(word: &str) -> impl Iterator<Item = String> {
    let endings = [("", ""), ("s", ""), ("es", ""), ("ies", "y")].into_iter();
    endings.filter_map(|(ending, instead)| Some(format!("{}{instead}", word.strip_suffix(ending)?)))
}

fn action(table: &[(Action, &str)], word: &str) -> Option<Action> {
    table.iter().find(|(_, verbs)| lists(verbs, word)).map(|(action, _)| *action)
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
