//! Masking keys, tokens and passwords in text that CALC captures unasked.
//!
//! This runs in every hook, so it is a few plain scans: compiling a scanner's hundreds of regular
//! expressions would cost many times the rest of the hook.

use std::borrow::Cow;
use std::ops::Range;

const MASK: &str = "[masked]";

/// How the tokens of well-known services start.
const PREFIXES: &[&str] = &[
    "AGE-SECRET-KEY-",
    "AIza",
    "AKIA",
    "ASIA",
    "ATATT",
    "GOCSPX-",
    "SG.",
    "dckr_pat_",
    "dop_v1_",
    "eyJ",
    "gho_",
    "ghp_",
    "ghr_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "gsk_",
    "hf_",
    "hvs.",
    "lin_api_",
    "npm_",
    "ntn_",
    "pplx-",
    "pypi-",
    "r8_",
    "rk_live_",
    "rk_test_",
    "sb_secret_",
    "sbp_",
    "shpat_",
    "sk-",
    "sk_live_",
    "sk_test_",
    "whsec_",
    "xai-",
    "xapp-",
    "xoxa-",
    "xoxb-",
    "xoxp-",
    "xoxr-",
    "xoxs-",
    "ya29.",
];
/// The rest of such a URL is the secret.
const SECRET_URLS: [&str; 2] = ["hooks.slack.com/services/", "discord.com/api/webhooks/"];
/// A name that ends in one of these, without its `_` and `-`, says that its value is secret.
const SECRET_NAMES: &[&str] = &[
    "accesskey",
    "accountkey",
    "apikey",
    "authkey",
    "credential",
    "credentials",
    "encryptionkey",
    "masterkey",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "secretkey",
    "secretkeybase",
    "servicekey",
    "signingkey",
    "token",
];
const SHORTEST_TOKEN_BODY: usize = 12;
const SHORTEST_VALUE: usize = 6;

/// The text with `[masked]` in the place of each secret that can be recognised.
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut found: Vec<Range<usize>> = private_keys(text).chain(in_urls(text)).collect();
    for (start, word) in words(text) {
        let end = start + word.len();
        found.extend(known_token(word).map(|offset| start + offset..end));
        found.extend(value_of(word, &text[end..]).map(|value| end + value.start..end + value.end));
    }
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    found.sort_by_key(|range| range.start);
    let (mut masked, mut copied) = (String::new(), 0);
    for range in found {
        if range.start >= copied {
            masked.extend([&text[copied..range.start], MASK]);
        }
        copied = copied.max(range.end);
    }
    Cow::Owned(masked + &text[copied..])
}

/// The private keys and the tokens of well-known services in a text.
pub(crate) fn credentials(text: &str) -> Vec<&str> {
    // Code that reads keys has their first line, and no body.
    let is_body = |line: &str| line.len() >= 60 && !line.contains([' ', '(']);
    let keys = private_keys(text).map(|key| &text[key]);
    let keys = keys.filter(|key| key.split(['\n', '\\']).skip(1).take(5).any(is_body));
    let is_token = |word: &&str| known_token(word).is_some() && word.contains(char::is_numeric);
    keys.chain(words(text).map(|(_, word)| word).filter(is_token)).collect()
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// Each run of the characters that names and tokens are made of, with its offset.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let words = text.split(|c| !is_in_word(c)).map(|word| word.trim_end_matches('.'));
    let offset = |word: &str| word.as_ptr().addr() - text.as_ptr().addr();
    words.filter(|word| word.len() > 2).map(move |word| (offset(word), word))
}

/// Where in the word a known token starts. It may follow a name, or the `n` of an escaped newline.
fn known_token(word: &str) -> Option<usize> {
    if word.len() <= SHORTEST_TOKEN_BODY {
        return None;
    }
    let after_marks = word.match_indices(['_', '-', '.']).map(|(place, _)| place + 1);
    let starts = [0].into_iter().chain(word.starts_with('n').then_some(1)).chain(after_marks);
    starts.take(8).find(|start| {
        let mut bodies = PREFIXES.iter().filter_map(|prefix| word[*start..].strip_prefix(prefix));
        // `sk-learn-tutorial` and `npm_config_registry` have only short, lower-case parts.
        let is_random = |part: &str| {
            part.len() >= 20
                || (part.len() >= 8 && part.contains(|c: char| !c.is_ascii_lowercase()))
        };
        bodies
            .any(|body| body.len() >= SHORTEST_TOKEN_BODY && body.split(['_', '-']).any(is_random))
    })
}

/// The secret that follows a name, as in `API_KEY=…`, `"password": "…"` and `Bearer …`.
fn value_of(name: &str, after: &str) -> Option<Range<usize>> {
    let is_scheme = ["bearer", "basic"].iter().any(|scheme| name.eq_ignore_ascii_case(scheme));
    if !is_scheme && !says_secret(name) {
        return None;
    }
    let rest =
        after.trim_start_matches(['\\', '"', '\'', '`', ']']).trim_start_matches([' ', '\t']);
    let assigned = [":=", "=>", "=", ":"].iter().find_map(|sign| rest.strip_prefix(sign));
    let stated = assigned.or(rest.strip_prefix("is ")).or(after.strip_prefix(' '))?;
    let stated = stated.trim_start_matches([' ', '\t', '\\']);
    let (value, is_quoted) = match stated.chars().next()? {
        quote @ ('"' | '\'' | '`') => (stated[1..].split([quote, '\n']).next()?, true),
        _ => (stated.split(|c: char| c.is_whitespace() || "\"'`,;".contains(c)).next()?, false),
    };
    let start = value.as_ptr().addr() - after.as_ptr().addr();
    let value = value.trim_end_matches(['\\', '.']);
    let is_reference = value.starts_with(['$', '<', '{', '[', '/', '=', ':'])
        || (!is_quoted && value.contains(['(', '[', '<']));
    let is_mixed =
        value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic);
    // Without one of these signs, the next word is more likely prose or code.
    let is_setting = after.starts_with('=') && !name.contains(char::is_lowercase);
    let is_secret = match assigned {
        Some(_) => is_quoted || is_mixed || is_setting || name.starts_with("--"),
        None if name.starts_with("--") => !value.starts_with('-'),
        None if rest.starts_with("is ") => is_mixed,
        None => is_mixed && value.len() >= 16,
    };
    (is_secret && !is_reference && value.len() >= SHORTEST_VALUE)
        .then(|| start..start + value.len())
}

fn says_secret(name: &str) -> bool {
    let ends_with = |ending: &&str| {
        let mut letters = name.bytes().rev().filter(u8::is_ascii_alphanumeric);
        ending
            .bytes()
            .rev()
            .all(|wanted| letters.next().is_some_and(|found| found.eq_ignore_ascii_case(&wanted)))
    };
    SECRET_NAMES.iter().any(ends_with)
        || ["_KEY", "_PASS", "_PWD"].iter().any(|end| name.ends_with(end))
}

/// Each private key in PEM form, even one whose start or end was cut off.
fn private_keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut bounds = text.match_indices("PRIVATE KEY").filter_map(|(place, found)| {
        let line = text[..place].rfind("-----").filter(|start| place - start < 40)?;
        let rest = text[place + found.len()..].trim_start_matches(" BLOCK").trim_start_matches('-');
        Some((text[line..].starts_with("-----BEGIN"), line..text.len() - rest.len()))
    });
    std::iter::from_fn(move || match bounds.next()? {
        (true, begin) => Some(begin.start..bounds.next().map_or(text.len(), |(_, end)| end.end)),
        (false, end) => {
            let is_body = |c: char| c.is_ascii_alphanumeric() || "+/=\r\n".contains(c);
            Some(text[..end.start].trim_end_matches(is_body).len()..end.end)
        }
    })
}

/// The password in `scheme://user:password@host`, and the path of a webhook.
fn in_urls(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(place, found)| {
        let start = place + found.len();
        let url = text[start..].split(|c: char| c.is_whitespace() || "\"'<>".contains(c)).next()?;
        if let Some(known) = SECRET_URLS.iter().find(|known| url.starts_with(**known)) {
            return Some(start + known.len()..start + url.len()).filter(|path| !path.is_empty());
        }
        let (user, password) = url.split('/').next()?.rsplit_once('@')?.0.split_once(':')?;
        let start = start + user.len() + 1;
        (!password.is_empty() && !password.starts_with('$')).then(|| start..start + password.len())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::mask;

    #[test]
    fn each_kind_of_secret_is_masked_and_its_surroundings_stay() {
        let body = "Zq7".repeat(9);
        for (text, masked) in [
            ("use sk-ant-api03-BODY.", "use [masked]."),
            ("鍵はghp_BODYです", "鍵は[masked]です"),
            ("one\\nxoxb-12-BODY", "one\\n[masked]"),
            ("jwt eyJBODY.eyJBODY.BODY ok", "jwt [masked] ok"),
            ("export DB_PASSWORD=swordfish && make", "export DB_PASSWORD=[masked] && make"),
            ("AWS_SECRET_ACCESS_KEY = BODY/a+b", "AWS_SECRET_ACCESS_KEY = [masked]"),
            (r#"{"clientSecret": "open sesame"}"#, r#"{"clientSecret": "[masked]"}"#),
            (r#"{\"api_key\":\"BODY\"}"#, r#"{\"api_key\":\"[masked]\"}"#),
            ("api-key: BODY\nnext: 1", "api-key: [masked]\nnext: 1"),
            ("login --password swordfish -v", "login --password [masked] -v"),
            ("The password is hunter22.", "The password is [masked]."),
            ("Authorization: Bearer BODY", "Authorization: Bearer [masked]"),
            ("postgres://app:p@ss@db/shop", "postgres://app:[masked]@db/shop"),
            (
                "https://hooks.slack.com/services/T0/BODY now",
                "https://hooks.slack.com/services/[masked] now",
            ),
            (
                "a\n-----BEGIN RSA PRIVATE KEY-----\nBODY\n-----END RSA PRIVATE KEY-----\nb",
                "a\n[masked]\nb",
            ),
            ("a\n-----BEGIN PRIVATE KEY-----\nBODY", "a\n[masked]"),
            ("cut: BODY\nBODY\n-----END PRIVATE KEY-----", "cut: [masked]"),
        ] {
            assert_eq!(mask(&text.replace("BODY", &body)), masked);
        }
    }

    #[test]
    fn ordinary_talk_and_code_stay_as_they_are() {
        for text in [
            "Read sk-learn-tutorial-notes and set npm_config_registry.",
            "max_tokens=100000, and the token is expired",
            "let token = parser.next_token();",
            "password: String, secret: Option<u64>",
            "API_KEY=$VENDOR_KEY or TOKEN=<yours>",
            "Basic authentication sends the password unhashed",
            "https://example.com:8080/a@b and git@example.com:shop.git",
            "commit 3f2a9c1e8b7d6a5f4e3d2c1b0a9f8e7d6c5b4a39 in task-runner-2024",
        ] {
            assert_eq!(mask(text), text);
        }
    }

    proptest! {
        #[test]
        fn any_text_can_be_masked(text in "(token|=|:|\"|://|@|-----|BEGIN |PRIVATE KEY|sk-|é|a1| |\n){0,30}") {
            prop_assert!(mask(&text).len() <= 4 * text.len());
        }
    }
}
