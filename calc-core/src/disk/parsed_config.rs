//! `agents.yaml` as JSON in the cache, since parsing YAML would be a third of a hook's work.

use std::fs;
use std::path::Path;

use super::paths;
use crate::Config;
use crate::base::json::to_json;
use crate::base::text;
use crate::fs::nofollow;
use crate::kernel::config::LoadedConfig;

const FILE: &str = "settings";

/// A hash that ties the cached JSON to its YAML, this version and the built-in defaults.
fn cache_key(yaml: &str, json: &str) -> String {
    text::content_key(&[env!("CARGO_PKG_VERSION"), &to_json(&Config::default()), yaml, json])
}

fn cached(path: &Path, yaml: &str) -> Option<Config> {
    let saved = String::from_utf8(nofollow::read(path).ok()?).ok()?;
    let (_, json) =
        saved.split_once('\n').filter(|(stated, json)| *stated == cache_key(yaml, json))?;
    serde_json::from_str(json).ok()
}

/// Parses `yaml`, or reads the cached result. A file with warnings is never cached.
pub(super) fn load(store: &Path, yaml: Option<&str>) -> LoadedConfig {
    let folder = store.join(paths::CACHE);
    let path = folder.join(FILE);
    if let Some(config) = yaml.and_then(|yaml| cached(&path, yaml)) {
        return LoadedConfig::sound(config);
    }
    // Text removed from agents.yaml must not survive in the cache. A failure only makes later calls
    // slower.
    let _ = nofollow::check_folder(&folder).and_then(|()| fs::remove_file(&path));
    let Some(yaml) = yaml else { return LoadedConfig::default() };
    let loaded = LoadedConfig::parse(yaml);
    let json = to_json(loaded.config());
    let reads_back = serde_json::from_str::<Config>(&json).ok().as_ref() == Some(loaded.config());
    if reads_back && loaded.warnings().next().is_none() {
        let _ = nofollow::create_folder(&folder);
        let _ = nofollow::write(&path, format!("{}\n{json}", cache_key(yaml, &json)).as_bytes());
    }
    loaded
}
