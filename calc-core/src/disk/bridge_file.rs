//! Keeping the bridge file and the journal in step.

use std::path::PathBuf;
use std::time::Duration;

use crate::base::text;
use crate::disk::Folder;
use crate::disk::views::{DrawnWhole, by_hand, look};
use crate::formats::bridge::{self, Bridge};
use crate::fs::file;
use crate::kernel::reader::Reader;
use crate::store::guard::StoreGuard;
use crate::{Config, Error, ErrorCode, Project, Result};

const MAX_BYTES: usize = 64 << 20;
/// Broken JSON that is older than this is no longer being written.
const ABANDONED_AFTER: Duration = Duration::from_secs(5);

fn setting(config: &Config) -> Option<&str> {
    match config.bridge.as_deref()?.trim() {
        "" | "false" | "off" | "no" => None,
        "true" | "on" | "yes" => Some("bridge.json"),
        path => Some(path),
    }
}

fn misconfigured(message: String) -> Error {
    Error::new(
        ErrorCode::InvalidConfig,
        message,
        "Set `bridge` in agents.yaml to a .json file of its own in the project.",
    )
}

impl Folder {
    /// Resolves the path from `agents.yaml`. Anyone can edit that, so the path is checked before
    /// use.
    fn bridge_path(&self, named: &str) -> Result<PathBuf> {
        let project = Project::find(self.path.with_file_name(""))?;
        let path = project
            .real_path_inside(named)
            .ok()
            .filter(|path| path.extension().is_some_and(|end| end == "json"));
        path.ok_or_else(|| misconfigured(format!("{named} cannot be the bridge file")))
    }

    pub(super) fn bridge_is_current(
        &self,
        reader: &Reader,
        drawn: &Option<DrawnWhole>,
    ) -> Result<bool> {
        let Some(named) = setting(reader.config()) else { return Ok(true) };
        let (revision, path) = (bridge::revision(reader)?, self.path.with_file_name(named));
        Ok(drawn
            .as_ref()
            .is_some_and(|drawn| drawn.revision == revision && drawn.is_unedited(&path)))
    }

    pub(super) fn reconcile_bridge(
        &self,
        guard: &mut StoreGuard,
        drawn: &mut Option<DrawnWhole>,
    ) -> Result<()> {
        let Some(named) = setting(guard.loaded.config()).map(str::to_owned) else { return Ok(()) };
        let path = self.bridge_path(&named)?;
        let mut bytes = file::read_at_once(&path, MAX_BYTES)?;
        let parse =
            |bytes: &[u8]| serde_json::from_str::<Bridge>(&text::decode(bytes, &named).ok()?).ok();
        let saved = match bytes.as_deref().map(parse) {
            None => Bridge::new(),
            Some(Some(saved)) if bridge::is_bridge(&saved) => saved,
            Some(Some(_)) => {
                return Err(misconfigured(format!(
                    "{named} is not a bridge file, and is left alone"
                )));
            }
            Some(None) => {
                let age = path
                    .metadata()
                    .and_then(|file| file.modified())
                    .ok()
                    .and_then(|time| time.elapsed().ok());
                let is_ours = drawn.is_some() || bytes.as_ref().is_some_and(Vec::is_empty);
                if !is_ours || age.is_none_or(|age| age < ABANDONED_AFTER) {
                    guard.warn(format!("{named} is not whole JSON; it is left alone in case it is still being written"));
                    return Ok(());
                }
                let kept = self.set_aside(&path)?;
                guard.warn(format!(
                    "{named} is not whole JSON; it is kept as {}, and redrawn",
                    kept.display()
                ));
                bytes = None;
                Bridge::new()
            }
        };
        if drawn
            .as_ref()
            .is_none_or(|drawn| bytes.as_deref().map(crc32fast::hash) != Some(drawn.content))
        {
            by_hand(guard, &named, |change| bridge::take_in(change, &saved))?;
        }
        let (text, revision) = look(guard, |reader| {
            Ok((bridge::draw(reader, saved.clone())?, bridge::revision(reader)?))
        })?;
        file::create_folder(&path.with_file_name(""))?;
        let is_as_read = || file::read_at_once(&path, MAX_BYTES).is_ok_and(|now| now == bytes);
        if file::replace_if(&path, text.as_bytes(), is_as_read)? {
            *drawn = Some(DrawnWhole::new(text.as_bytes(), revision));
        }
        Ok(())
    }
}
