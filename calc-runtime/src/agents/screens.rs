//! The built-in `screens.yaml`, put together from the shared rules and each CLI's.

use std::sync::LazyLock;

use super::adapters;

pub(crate) fn built_in() -> &'static str {
    static TEXT: LazyLock<String> = LazyLock::new(|| {
        // The shared file ends in its `limit` list. Every CLI's notices go there, since an agent
        // of any name may run any CLI.
        let notices = adapters().flat_map(|adapter| adapter.limit_notices());
        let notices = notices.map(|pattern| format!("    - '{}'\n", pattern.replace('\'', "''")));
        let entries = adapters().map(|adapter| format!("\n{}", adapter.screen_rules()));
        include_str!("screens.yaml").to_owned() + &notices.chain(entries).collect::<String>()
    });
    &TEXT
}
