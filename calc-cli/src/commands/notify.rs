//! `calc notify`.

use calc_core::Result;

use crate::context::Context;

#[derive(Debug, clap::Args)]
pub struct Command {
    /// Send what is new, on behalf of the write that started this
    #[arg(long, hide = true)]
    due: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        if self.due {
            let open = || context.builder("script".into())?.open(context.folder());
            return calc_runtime::app::notify::run(context.folder(), open);
        }
        context
            .app()?
            .send_notice("This is a test. You will be told here when something needs you.")?;
        context.print_with(&serde_json::json!({ "sent": true }), |_| "Sent a test notice.".into())
    }
}
