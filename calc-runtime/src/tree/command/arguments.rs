//! Splitting a program's arguments into options and operands, as `getopt_long` would.

use super::words::Word;

pub(super) struct Arguments {
    /// Each as `-f` or `--force`, with its value if it has one.
    options: Vec<(String, Option<Word>)>,
    pub operands: Vec<Word>,
    /// How many of the operands came before a `--`, if there is one.
    pub before_dashes: Option<usize>,
}

impl Arguments {
    /// `valued` lists the options that take a value, with spaces between them. One that ends in `?`
    /// takes only a value that is attached to it, as in `-i.bak`.
    pub fn read(words: &[Word], valued: &str) -> Self {
        let is_listed = |name: &str| valued.split(' ').any(|one| one == name);
        let mut read = Self { options: Vec::new(), operands: Vec::new(), before_dashes: None };
        let mut words = words.iter().cloned();
        while let Some(word) = words.next() {
            let text = word.as_str();
            if read.before_dashes.is_some() || !text.starts_with('-') || text == "-" {
                read.operands.push(word);
            } else if text == "--" {
                read.before_dashes = Some(read.operands.len());
            } else if text.starts_with("--") {
                read.options.push(match text.split_once('=') {
                    Some((name, value)) => (name.to_owned(), Some(Word::plain(value))),
                    None => (text.to_owned(), is_listed(text).then(|| words.next()).flatten()),
                });
            } else {
                for (place, letter) in text.char_indices().skip(1) {
                    let (name, rest) = (format!("-{letter}"), &text[place + letter.len_utf8()..]);
                    let value = match rest {
                        "" if is_listed(&name) => words.next(),
                        _ if is_listed(&name) || is_listed(&format!("{name}?")) => {
                            Some(Word::plain(rest))
                        }
                        _ => None,
                    };
                    let is_last = value.is_some();
                    read.options.push((name, value));
                    if is_last {
                        break;
                    }
                }
            }
        }
        read
    }

    fn find(&self, names: &str) -> Option<&(String, Option<Word>)> {
        self.options.iter().find(|(name, _)| names.split(' ').any(|one| one == name))
    }

    /// Whether any of these options, which have spaces between them, is given.
    pub fn has(&self, names: &str) -> bool {
        self.find(names).is_some()
    }

    pub fn value(&self, names: &str) -> Option<&Word> {
        self.find(names)?.1.as_ref()
    }
}
