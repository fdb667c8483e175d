//! General English, and the words that all APIs share. Nothing here belongs to one API.

/// What a verb asks for, or what a tool does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Get,
    List,
    Search,
    Create,
    Update,
    Delete,
}

impl Action {
    pub(crate) fn reads(self) -> bool {
        matches!(self, Self::Get | Self::List | Self::Search)
    }
}

/// Verbs that say little beyond their action.
pub(crate) const PLAIN_VERBS: [(Action, &str); 6] = [
    (
        Action::Get,
        "get fetch retrieve read show view see display describe inspect return obtain look",
    ),
    (Action::List, "list enumerate browse"),
    (Action::Search, "search find lookup query filter"),
    (Action::Create, "create add make new post put insert"),
    (Action::Update, "update edit modify change set patch alter adjust"),
    (Action::Delete, "delete remove destroy erase drop"),
];

/// Verbs with a meaning of their own, and the action that does it where no tool has their name.
pub(crate) const OTHER_VERBS: [(Action, &str); 4] = [
    (Action::Get, "check download export preview"),
    (
        Action::Create,
        "open start send write publish register submit upload generate file issue draft leave \
         attach give grant store save record log report invite schedule book place share ask \
         request assign import provision define",
    ),
    (
        Action::Update,
        "close reopen rename move mark replace configure resolve dismiss archive scale resize \
         increase decrease extend correct fix toggle enable disable",
    ),
    (Action::Delete, "cancel revoke kick clear purge discard detach clean wipe terminate stop"),
];

/// Words of a group can stand for one another.
pub(crate) const SYNONYMS: &[&str] = &[
    "stop cancel abort halt terminate kill end",
    "start launch begin trigger run execute invoke dispatch",
    "enable activate",
    "disable deactivate",
    "rerun retry restart",
    "pause suspend",
    "copy clone duplicate",
    "move transfer",
    "import migrate",
    "attach upload",
    "attach connect link",
    "detach disconnect unlink",
    "clean prune purge clear",
    "approve accept",
    "reject decline deny",
    "verify validate check",
    "ask request",
    "compare diff difference",
    "reply respond response answer",
    "latest newest recent last",
    "bulk batch many multiple",
    "settings configuration preferences options",
    "details information metadata",
    "statistics stats metrics usage",
    "user person people member someone somebody",
    "image picture photo",
    "folder directory",
    "webhook hook",
    "email mail",
    "link url",
    "organization organisation",
    ONESELF,
];

/// Words for the one who asks.
pub(crate) const ONESELF: &str = "my me i mine myself own current authenticated self";

/// Phrases of two words, and the one word that says the same.
pub(crate) const PHRASES: &[(&str, &str, &str)] = &[
    ("turn", "on", "enable"),
    ("turn", "off", "disable"),
    ("switch", "on", "enable"),
    ("switch", "off", "disable"),
    ("set", "up", "create"),
    ("spin", "up", "create"),
    ("shut", "down", "stop"),
    ("take", "down", "delete"),
    ("get", "rid", "delete"),
    ("look", "for", "search"),
    ("who", "am", "user"),
    ("how", "many", "count"),
    ("log", "in", "login"),
    ("sign", "in", "login"),
    ("log", "out", "logout"),
    ("sign", "out", "logout"),
];

pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Words that open a question, which asks for a read.
pub(crate) const QUESTIONS: &str =
    "what which who whose when where is are has have does did was were";

/// Words that end the phrase that names a verb's object.
pub(crate) const PREPOSITIONS: &str = "of for in on to from by with at as about into inside across \
    between within under over that which and or so if using via does do is are has have";

pub(crate) const FILLERS: &str = "a an the this these those it its their them there be been being \
    am s t m d ll ve can could should would will how much all any every each some one single specific \
    specified given existing another other please want need like we you your our us up out most \
    not no api tool";
