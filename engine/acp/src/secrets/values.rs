//! The secrets in an agent's config, for when one comes back: in an error, an output or a file.

use std::{borrow::Cow, cmp::Reverse, sync::LazyLock};

use atlas_protocol::Process;
use regex::{
    Regex,
    bytes::{self, Captures},
};
use url::Url;

use crate::{Agent, Transport};

/// The shortest secret. A shorter value, such as `postgres`, would also be found where it is no
/// secret.
const SHORTEST: usize = 12;

/// The shortest secret in a URL's path, where it has no name to tell by.
const SHORTEST_IN_PATH: usize = 20;

/// A two-way table between secrets and their markers, such as `[secret tickets.TOKEN]`.
#[derive(Default)]
pub struct SecretValues {
    hiding_in_text: Replacer,
    hiding: Replacer,
    revealing: Replacer,
}

impl SecretValues {
    /// The secrets of the agents, of their MCP servers, and of `others`, which are named settings.
    pub fn new(agents: &[Agent], others: Vec<(String, String)>) -> Self {
        let mut found = Vec::new();
        let mut add = |owner: &str, settings: Vec<(String, String)>| {
            for (name, value) in settings.iter().flat_map(|(name, value)| secrets_in(name, value)) {
                if found.iter().all(|(_, known)| *known != value) {
                    found.push((format!("{owner}.{name}"), value));
                }
            }
        };
        for agent in agents {
            add(&agent.name, agent.env.clone().into_iter().chain(named(&agent.args)).collect());
        }
        for server in agents.iter().flat_map(|agent| &agent.mcp) {
            let others = match &server.transport {
                Transport::Stdio { args, .. } => named(args),
                Transport::Http(url) | Transport::Sse(url) => vec![("url".into(), url.to_string())],
            };
            add(&server.name, server.secrets.clone().into_iter().chain(others).collect());
        }
        add("atlas", others);
        let (mut hiding, mut revealing) = (Vec::new(), Vec::new());
        for (name, value) in found {
            let name = name.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_");
            let mut marker = format!("[secret {name}]");
            while revealing.iter().any(|(known, _)| *known == marker) {
                marker.insert(marker.len() - 1, '+');
            }
            let quoted = atlas_model::json(&value);
            let escaped = quoted[1..quoted.len() - 1].to_owned();
            hiding.extend([(value, marker.clone()), (escaped.clone(), marker.clone())]);
            revealing.push((marker, escaped));
        }
        let hiding_in_text = Replacer::new(hiding.clone());
        // A marker that was in the line already must not be revealed, so JSON spells it another way.
        hiding.extend(
            revealing.iter().map(|(marker, _)| (marker.clone(), marker.replace(' ', r"\u0020"))),
        );
        Self { hiding_in_text, hiding: Replacer::new(hiding), revealing: Replacer::new(revealing) }
    }

    /// A line of JSON, with markers in place of the secrets.
    pub fn hide<'a>(&self, line: &'a [u8]) -> Cow<'a, [u8]> {
        self.hiding.apply(line)
    }

    pub fn hide_in(&self, text: &mut String) {
        if let Cow::Owned(hidden) = self.hiding_in_text.apply(text.as_bytes()) {
            *text = String::from_utf8_lossy(&hidden).into();
        }
    }

    pub fn hide_in_commands(&self, processes: &mut [Process]) {
        processes.iter_mut().for_each(|process| self.hide_in(&mut process.command));
    }

    /// The line of JSON that was hidden, as far as the config still has its secrets.
    pub fn reveal<'a>(&self, line: &'a [u8]) -> Cow<'a, [u8]> {
        self.revealing.apply(line)
    }
}

/// The arguments, each with its name: from `NAME=VALUE`, `Name: value`, or the flag before it.
fn named(args: &[String]) -> Vec<(String, String)> {
    let before = [""].into_iter().chain(args.iter().map(String::as_str));
    let pair = |(before, arg): (&str, &String)| {
        let flag = before.strip_prefix('-').filter(|flag| !flag.contains('='));
        let own = arg.split_once(": ").or(arg.split_once('=').filter(|it| !it.0.contains('/')));
        let whole = (flag.unwrap_or("args"), arg.as_str());
        let (name, value) = own.filter(|_| !is_secret_name(whole.0)).unwrap_or(whole);
        (name.trim_start_matches('-').to_owned(), value.to_owned())
    };
    before.zip(args).map(pair).collect()
}

fn is_secret_name(name: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let word = "token|secret|passw(or)?d|passphrase|key|credentials?|authorization|cookie";
        Regex::new(&format!("(?i-u)({word}|(^|[_-])(auth|pass|pat|sig))([_-]?[0-9]+)?$"))
            .expect("a valid pattern")
    });
    SECRET.is_match(name)
}

/// The secrets that one setting holds, each with a name.
fn secrets_in(name: &str, value: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    if let Some(url) = Url::parse(value).ok().filter(Url::has_host) {
        found.extend(url.password().map(|password| (name.into(), password.into())));
        let is_token =
            |part: &&str| part.len() >= SHORTEST_IN_PATH && part.contains(char::is_numeric);
        found.extend(url.path().split('/').filter(is_token).map(|part| (name.into(), part.into())));
        let query = url.query().into_iter().flat_map(|query| query.split('&'));
        let pairs = query.filter_map(|pair| pair.split_once('=')).filter(|it| is_secret_name(it.0));
        found.extend(pairs.map(|(name, value)| (name.into(), value.into())));
    } else if is_secret_name(name) && !value.starts_with(['/', '~']) {
        let schemes = ["Bearer ", "Basic ", "Token ", "token "];
        let bare = schemes.iter().find_map(|scheme| value.strip_prefix(scheme));
        found.push((name.into(), bare.unwrap_or(value).to_owned()));
    }
    // A number could stand in JSON outside any string.
    found.retain(|(_, value): &(_, String)| {
        value.len() >= SHORTEST && value.parse::<f64>().is_err()
    });
    found
}

/// Texts and what replaces them, the longest first.
#[derive(Default)]
struct Replacer {
    pattern: Option<bytes::Regex>,
    pairs: Vec<(String, String)>,
}

impl Replacer {
    fn new(mut pairs: Vec<(String, String)>) -> Self {
        pairs.sort_by_key(|(text, _)| Reverse(text.len()));
        let texts: Vec<_> = pairs.iter().map(|(text, _)| regex::escape(text)).collect();
        let build = || bytes::RegexBuilder::new(&texts.join("|")).size_limit(usize::MAX).build();
        Self { pattern: (!pairs.is_empty()).then(|| build().expect("it is escaped")), pairs }
    }

    fn apply<'a>(&self, line: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(pattern) = &self.pattern else { return line.into() };
        pattern.replace_all(line, |found: &Captures| {
            let pair = self.pairs.iter().find(|(text, _)| text.as_bytes() == &found[0]);
            pair.map_or(&[][..], |(_, replacement)| replacement.as_bytes())
        })
    }
}

#[test]
fn only_what_is_named_as_a_secret_is_hidden_and_it_comes_back_exactly() {
    let env = [
        ("OPENAI_API_KEY", "sk-\"quoted\"-0123456"),
        ("DATABASE_URL", "postgres://me:a-long-password@db/main?sslkey=key-in-a-query"),
        ("ANTHROPIC_MODEL", "claude-sonnet-4-5-20250929"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("SSH_KEY", "/home/me/.ssh/id_ed25519"),
        ("MAX_TOKEN", "1000000000000"),
    ];
    let args = "--token c2VjcmV0LWFyZw== --api-key=after-an-equals --model a-long-model-name -H";
    let agent = Agent {
        name: "a".into(),
        env: env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        args: args
            .split(' ')
            .chain(["Authorization: Bearer in-a-header-arg"])
            .map(Into::into)
            .collect(),
        ..Agent::default()
    };
    let (secrets, line) = (
        SecretValues::new(std::slice::from_ref(&agent), Vec::new()),
        atlas_model::json(&(env.map(|it| it.1), &agent.args)),
    );
    let hidden = secrets.hide(line.as_bytes());
    assert_eq!(
        String::from_utf8_lossy(&hidden),
        r#"[["[secret a.OPENAI_API_KEY]","postgres://me:[secret a.DATABASE_URL]@db/main?sslkey=[secret a.sslkey]","claude-sonnet-4-5-20250929","postgres","/home/me/.ssh/id_ed25519","1000000000000"],["--token","[secret a.token]","--api-key=[secret a.api-key]","--model","a-long-model-name","-H","Authorization: Bearer [secret a.Authorization]"]]"#
    );
    assert_eq!(secrets.reveal(&hidden), line.as_bytes());
}

#[test]
fn a_marker_that_an_agent_wrote_stays_one() {
    let url = "https://example.com/hooks/0123456789abcdefghijk/mcp";
    let secrets = SecretValues::new(&[], vec![("url".into(), url.into())]);
    let texts = [url, "https://example.com/hooks/[secret atlas.url]/mcp"];
    let line = atlas_model::json(&texts);
    let hidden = secrets.hide(line.as_bytes());
    let read = |line: &[u8]| serde_json::from_slice::<Vec<String>>(line).unwrap();
    assert_eq!(read(&hidden), [texts[1]; 2]);
    assert_eq!(read(&secrets.reveal(&hidden)), texts);
}
