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

/// Ties the JSON to the YAML that it came from, and to the version and the defaults that read it.
fn seal(yaml: &str, json: &str) -> String {
    text::content_key(&[env!("CARGO_PKG_VERSION"), &to_json(&Config::default()), yaml, json])
}

fn cached(path: &Path, yaml: &str) -> Option<Config> {
    let saved = String::from_utf8(nofollow::read(path).ok()?).ok()?;
    let (_, json) = saved.split_once('\n').filter(|(stated, json)| *stated == seal(yaml, json))?;
    serde_json::from_str(json).ok()
}

/// What `yaml` means. A file that earns a warning is parsed every time.
pub(super) fn load(store: &Path, yaml: Option<&str>) -> LoadedConfig {
    let folder = store.join(paths::CACHE);
    let path = folder.join(FILE);
    if let Some(config) = yaml.and_then(|yaml| cached(&path, yaml)) {
        return LoadedConfig::sound(config);
    }
    // What was taken out of agents.yaml must not live on here. Any failure costs only time.
    let _ = nofollow::check_folder(&folder).and_then(|()| fs::remove_file(&path));
    let Some(yaml) = yaml else { return LoadedConfig::default() };
    let loaded = LoadedConfig::parse(yaml);
    let json = to_json(loaded.config());
    let reads_back = serde_json::from_str::<Config>(&json).ok().as_ref() == Some(loaded.config());
    if reads_back && loaded.warnings().next().is_none() {
        let _ = nofollow::create_folder(&folder);
        let _ = nofollow::write(&path, format!("{}\n{json}", seal(yaml, &json)).as_bytes());
    }
    loaded
}
