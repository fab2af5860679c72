//! Running a command in a pane of 80 columns, and reading what the pane then shows.

use crate::stage::{Tmux, eventually};

const END: &str = "<the end>";
const COLOURS: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

pub struct Screen<'a> {
    tmux: &'a Tmux,
    pane: String,
}

impl<'a> Screen<'a> {
    pub fn start(tmux: &'a Tmux, rows: u16, script: &str) -> Self {
        let script = format!("{script}; echo '{END}'; read -r _");
        let new = format!("new-session -d -x 80 -y {rows} -P -F #{{pane_id}} sh -c");
        let arguments: Vec<_> = new.split(' ').chain([script.as_str()]).collect();
        Self { tmux, pane: tmux.run(&arguments) }
    }

    /// Runs a script to its end, in a pane too tall to need a pager.
    #[track_caller]
    pub fn of(tmux: &'a Tmux, script: &str) -> Self {
        let screen = Self::start(tmux, 200, script);
        screen.ends();
        screen
    }

    #[track_caller]
    pub fn shows(&self, part: &str) {
        eventually(|| {
            let shown = self.tmux.screen(&self.pane);
            shown.contains(part).then_some(()).ok_or(format!("no {part:?} in:\n{shown}"))
        });
    }

    #[track_caller]
    pub fn ends(&self) {
        self.shows(END);
    }

    pub fn press(&self, key: &str) {
        self.tmux.run(&["send-keys", "-t", &self.pane, key]);
    }

    fn capture(&self, flag: &str) -> String {
        let shown = self.tmux.run(&["capture-pane", flag, "-t", &self.pane]);
        let lines = shown.split(END).next().unwrap().lines().map(str::trim_end);
        lines.collect::<Vec<_>>().join("\n")
    }

    pub fn text(&self) -> String {
        self.capture("-p")
    }

    /// Whether the terminal had to break a line.
    pub fn overflows(&self) -> bool {
        self.capture("-pJ") != self.text()
    }

    /// The text with each coloured run as `«red|text»`. tmux's versions differ in their escapes.
    pub fn tagged(&self) -> String {
        let (mut weight, mut colour, mut text) = ("", "", String::new());
        for (place, piece) in self.capture("-pe").split("\x1b[").enumerate() {
            let (codes, run) =
                if place == 0 { ("", piece) } else { piece.split_once('m').unwrap() };
            for code in codes.split(';').filter_map(|code| code.parse::<usize>().ok()) {
                match code {
                    0 => (weight, colour) = ("", ""),
                    1 => weight = "bold",
                    2 => weight = "faint",
                    4 => {}
                    30..=37 => colour = COLOURS[code - 30],
                    39 | 49 => colour = if code == 39 { "" } else { colour },
                    _ => panic!("an unexpected escape: {code}"),
                }
            }
            let tag = format!("{weight} {colour}");
            let tagged = run.split('\n').map(|line| match tag.trim() {
                tag if tag.is_empty() || line.trim().is_empty() => line.to_owned(),
                tag => format!("«{tag}|{line}»"),
            });
            text += &tagged.collect::<Vec<_>>().join("\n");
        }
        text
    }
}
