//! Choosing an agent for some work: hard limits first, then the table in `agents.yaml`, then load.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::HashMap;

use crate::base::actor::Identity;
use crate::base::text;
use crate::domain::task::record::{TaskRecord, owned_by, ready_for};
use crate::domain::{review, session};
use crate::kernel::config::{Config, RoutingRule};
use crate::kernel::reader::Reader;
use crate::kernel::scope::Scope;
use crate::{Error, ErrorCode, Quota, Result};

pub(crate) const BYTES_PER_TOKEN: u64 = 4;

// A size rule outranks a tag, and a tag outranks any match on wording.
const SIZE_POINTS: u32 = 10_000;
const TAG_POINTS: u32 = 100;
const FILE_POINTS: u32 = 3;
const WORD_POINTS: u32 = 2;

/// Only this many words of a task's body are matched.
const WORDS_READ: usize = 200;

input! {
    /// Picks an agent for some work, and says why. It changes nothing.
    ///
    /// # Errors
    /// - `invalid_input`: the text is blank, or a tag or a path is not valid.
    /// - `nothing_available`: no agent can take the work.
    /// - `invalid_config`: `agents.yaml` has a mistake.
    pub struct Route {
        required {
            /// The work, as a person would word it.
            text: String,
        }
        texts {
            /// Whose work it reviews, and who therefore cannot take it.
            author,
        }
        lists {
            /// The files that it concerns.
            files,
            /// Its tags.
            tags,
        }
        options {
            /// How many tokens it means reading. The default is estimated from its files and words.
            tokens: u64,
        }
    }
}

output! {
    /// Who should do some work.
    pub struct Routing {
        /// The agent.
        agent: String,
        /// Who was ruled out, which rules matched, and what broke a tie.
        reasons: Vec<String>,
        /// The size that was assumed.
        tokens: Option<u64>,
    }
}

/// What routing looks at.
#[derive(Default)]
pub(crate) struct Work<'a> {
    texts: [&'a str; 2],
    tags: &'a [String],
    files: &'a [String],
    tokens: Option<u64>,
    author: Option<&'a Identity>,
    /// The agent that it is being taken from.
    pub leaving: Option<&'a str>,
}

impl<'a> Work<'a> {
    pub fn of(task: &'a TaskRecord) -> Self {
        Self {
            texts: [&task.title, &task.body],
            tags: &task.tags,
            files: &task.files,
            tokens: task.tokens,
            author: task.pair.as_ref().map(|pair| &pair.author),
            leaving: None,
        }
    }
}

/// The routing rules, ready to be matched against any amount of work.
pub(crate) struct Table<'a> {
    rules: &'a [RoutingRule],
    /// By first word: each phrase's rule, its wording, and its further words.
    phrases: OnceCell<HashMap<String, Vec<Phrase<'a>>>>,
}

type Phrase<'a> = (usize, &'a str, Vec<String>);

/// How well one rule matches.
struct Match<'a> {
    rule: &'a RoutingRule,
    points: u32,
    because: Vec<String>,
}

impl<'a> Table<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { rules: config.routing(), phrases: OnceCell::new() }
    }

    fn phrases(&self) -> &HashMap<String, Vec<Phrase<'a>>> {
        self.phrases.get_or_init(|| {
            let mut phrases: HashMap<_, Vec<_>> = HashMap::new();
            for (index, rule) in self.rules.iter().enumerate() {
                for wording in &rule.words {
                    let mut words = text::words(wording);
                    let first = words.next().unwrap_or_default();
                    phrases.entry(first).or_default().push((
                        index,
                        wording.as_str(),
                        words.collect(),
                    ));
                }
            }
            phrases
        })
    }

    /// For each rule, the phrases of it that the work has, whole or with a plural `s`.
    fn phrases_in(&self, work: &Work) -> Vec<Vec<&'a str>> {
        let words: Vec<String> =
            work.texts.iter().flat_map(|text| text::words(text)).take(WORDS_READ).collect();
        let is_form_of = |word: &String, listed: &String| {
            word == listed || word.strip_suffix('s') == Some(listed)
        };
        let mut found = vec![Vec::new(); self.rules.len()];
        for (place, word) in words.iter().enumerate() {
            let forms = [Some(word.as_str()), word.strip_suffix('s')].into_iter().flatten();
            for (rule, wording, rest) in forms.filter_map(|form| self.phrases().get(form)).flatten()
            {
                let following = words.get(place + 1..place + 1 + rest.len());
                let is_whole = following.is_some_and(|words| {
                    words.iter().zip(rest).all(|(word, listed)| is_form_of(word, listed))
                });
                if is_whole && !found[*rule].contains(wording) {
                    found[*rule].push(*wording);
                }
            }
        }
        found
    }

    fn matches(&self, work: &Work) -> Vec<Match<'a>> {
        let mut matches = Vec::new();
        for (rule, phrases) in self.rules.iter().zip(self.phrases_in(work)) {
            let is_listed = |tag: &&String| {
                rule.tags
                    .iter()
                    .any(|listed| listed.trim_start_matches('#').eq_ignore_ascii_case(tag))
            };
            let is_of_type =
                |file: &&String| rule.files.iter().any(|glob| is_matched_by(glob, file));
            let tags =
                work.tags.iter().filter(is_listed).map(|tag| (TAG_POINTS, format!("#{tag}")));
            let files = work
                .files
                .iter()
                .take(20)
                .filter(is_of_type)
                .map(|file| (FILE_POINTS, file.clone()));
            let phrases = phrases.into_iter().map(|phrase| (WORD_POINTS, format!("“{phrase}”")));
            let mut hits: Vec<(u32, String)> = tags.chain(files).chain(phrases).collect();
            let has_only_a_size =
                rule.tags.is_empty() && rule.files.is_empty() && rule.words.is_empty();
            match (rule.over_tokens, work.tokens) {
                (None, _) => {}
                (Some(least), Some(tokens))
                    if tokens > least && (has_only_a_size || !hits.is_empty()) =>
                {
                    hits.push((SIZE_POINTS, format!("about {tokens} tokens")));
                }
                _ => hits.clear(),
            }
            let (points, because): (Vec<u32>, _) = hits.into_iter().unzip();
            matches.extend((!points.is_empty()).then(|| Match {
                rule,
                points: points.iter().sum(),
                because,
            }));
        }
        matches
    }

    /// A sort key: lowest for work that the table routes to `agent`, highest for work routed to
    /// others.
    pub fn preference(&self, work: &Work, agent: &str) -> u8 {
        let matches = self.matches(work);
        match matches.iter().map(|found| points(&matches, &found.rule.to)).max() {
            Some(best) if best == points(&matches, agent) => 0,
            None => 1,
            Some(_) => 2,
        }
    }
}

/// A glob without a slash matches any single component of the path.
fn is_matched_by(glob: &str, file: &str) -> bool {
    let (scope, file) = (Scope::guessed(&glob.to_lowercase()), file.to_lowercase());
    let is_name = |name: &str| !name.trim_matches('*').is_empty() && scope.covers(name);
    if glob.contains('/') { scope.covers(&file) } else { file.split('/').any(is_name) }
}

fn points(matches: &[Match], agent: &str) -> u32 {
    matches
        .iter()
        .filter(|found| found.rule.to.eq_ignore_ascii_case(agent))
        .map(|found| found.points)
        .sum()
}

fn context_tokens(config: &Config, agent: &str) -> Option<u64> {
    config.agents().find(|(name, _)| *name == agent)?.1.context_tokens
}

/// Whether work of this size is within an agent's context window.
pub(crate) fn fits(config: &Config, agent: &str, tokens: Option<u64>) -> bool {
    tokens.zip(context_tokens(config, agent)).is_none_or(|(tokens, window)| tokens <= window)
}

/// The size of some work: as its words state it (`300k tokens`), or else from its files.
pub(crate) fn estimate_tokens(
    reader: &Reader,
    words: &str,
    files: &[String],
) -> Result<Option<u64>> {
    let lower = text::clip(words, 2000).to_lowercase().replace("-token", " token");
    let stated = lower.match_indices(" token").find_map(|(place, _)| {
        text::amount(lower[..place].split_whitespace().next_back()?.trim_start_matches(['~', '(']))
    });
    if stated.is_some() || files.is_empty() {
        return Ok(stated);
    }
    reader.observe("tokens", || {
        let sizes =
            files.iter().flat_map(|path| reader.workspace.files(path)).map(|(_, size)| size);
        Ok(Some(sizes.sum::<u64>() / BYTES_PER_TOKEN).filter(|tokens| *tokens > 0))
    })
}

/// Why an agent cannot have the work, if it cannot.
fn objection(reader: &Reader, work: &Work, agent: &str) -> Result<Option<String>> {
    let config = reader.config();
    Ok(if work.leaving == Some(agent) {
        Some("it is handing the work over".to_owned())
    } else if work
        .author
        .is_some_and(|author| review::is_same_worker(reader, author, &Identity::named(agent)))
    {
        Some("it is the author".to_owned())
    } else if !fits(config, agent, work.tokens) {
        let (tokens, window) =
            (work.tokens.unwrap_or(0), context_tokens(config, agent).unwrap_or(0));
        Some(format!("about {tokens} tokens do not fit its context window of {window}"))
    } else {
        session::unavailable_until(reader, agent)?
            .map(|until| format!("it is unavailable until {}", until.to_minute()))
    })
}

/// Every agent that could take the work in a new session, available or not, with its points.
pub(crate) fn rank(reader: &Reader, table: &Table, work: &Work) -> Vec<(String, u32)> {
    let (config, matches) = (reader.config(), table.matches(work));
    let may_take = |agent: &&str| {
        let newcomer = Identity { session: Some(String::new()), ..Identity::named(agent) };
        let is_author =
            work.author.is_some_and(|author| review::is_same_worker(reader, author, &newcomer));
        !is_author && fits(config, agent, work.tokens)
    };
    let agents = config.agents().map(|(agent, _)| agent).filter(may_take);
    let mut ranked: Vec<_> =
        agents.map(|agent| (agent.to_owned(), points(&matches, agent))).collect();
    ranked.sort_by_key(|(_, points)| Reverse(*points));
    ranked
}

pub(crate) fn choose(reader: &Reader, work: &Work) -> Result<Routing> {
    let config = reader.sound_config()?;
    let matches = Table::new(config).matches(work);
    let (mut reasons, mut candidates, mut spared) = (Vec::new(), Vec::new(), Vec::new());
    for (agent, _) in config.agents() {
        match objection(reader, work, agent)? {
            Some(objection) => reasons.push(format!("not {agent}: {objection}")),
            None => {
                let load =
                    reader.count(&owned_by(agent))? + reader.count(&ready_for(Some(agent)))?;
                let quota = session::availability::of(reader, agent)?.current_quota(reader.now);
                let candidate = (Reverse(points(&matches, agent)), load, agent);
                match quota.filter(Quota::is_nearly_spent) {
                    Some(quota) => spared.push((candidate, format!("not {agent}: {quota}"))),
                    None => candidates.push(candidate),
                }
            }
        }
    }
    // An agent that is nearly out gets work only if no other can take it.
    match candidates.is_empty() {
        true => candidates.extend(spared.into_iter().map(|(candidate, _)| candidate)),
        false => reasons.extend(spared.into_iter().map(|(_, reason)| reason)),
    }
    candidates.sort_unstable();
    let Some(&(best, load, agent)) = candidates.first() else {
        let message = format!("no agent can take it: {}", reasons.join("; "));
        let hint = "Split the work, wait for an agent, or add one to agents.yaml.";
        return Err(Error::new(ErrorCode::NothingAvailable, message, hint));
    };
    for found in matches.iter().filter(|found| found.rule.to.eq_ignore_ascii_case(agent)) {
        let name = found.rule.name.as_deref().unwrap_or("a rule");
        reasons.push(format!("{name} → {agent}: matched {}", found.because.join(", ")));
    }
    if best == Reverse(0) || candidates.get(1).is_some_and(|(next, ..)| *next == best) {
        let tasks = text::counted(load, "open task");
        reasons.push(format!("no rule decides, and none has less to do than {agent} ({tasks})"));
    }
    Ok(Routing { agent: agent.to_owned(), reasons, tokens: work.tokens })
}

impl Route {
    pub(crate) fn answer(&self, reader: &Reader) -> Result<Routing> {
        let text = text::required("work", &self.text)?;
        let written_tags = text.split_whitespace().filter(|word| word.starts_with('#'));
        let mut tags = crate::domain::task::edit::tags_from(&self.tags)?;
        text::add_new(
            &mut tags,
            written_tags.filter_map(|tag| crate::domain::task::edit::tag_from(tag).ok()),
        );
        let files = reader.paths(&self.files)?;
        let author =
            self.author.as_ref().map(|name| session::identity_of(reader, name)).transpose()?;
        let is_own_review = author.is_none() && tags.iter().any(|tag| tag == "review");
        let work = Work {
            texts: [&text, ""],
            tags: &tags,
            files: &files,
            tokens: self.tokens.or(estimate_tokens(reader, &text, &files)?),
            author: author.as_ref().or(is_own_review.then_some(&reader.actor)),
            leaving: None,
        };
        choose(reader, &work)
    }
}
