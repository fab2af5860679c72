//! Delivering mail to a WebSocket client.

use calc_core::{Error, ErrorCode, Inbox, Message, Result};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::{Client, Closed, failure};
use crate::app::App;

/// Sends JSON to the client. `Ok` means that all of it was flushed to the socket.
type SendJson<'a> = &'a dyn Fn(Vec<Value>) -> Result<()>;

impl Client {
    /// Sends the client its new messages.
    pub(super) async fn deliver_inbox(&mut self) -> Result<(), Closed> {
        loop {
            let delivered = match self.run(Inbox::new().peek(true)).await {
                Ok(unread) if unread.messages.is_empty() => return Ok(()),
                Ok(_) => self.deliver_with(send_inbox).await?,
                Err(error) => Err(error),
            };
            match delivered {
                Ok(()) => {}
                // Try again once the client's other business has had a turn.
                Err(error) if error.code == ErrorCode::Busy => {
                    self.mail.iter_mut().for_each(|mail| mail.mark_changed());
                    return Ok(());
                }
                Err(error) => return self.send_json(Some(failure(&error))).await.and(Err(Closed)),
            }
        }
    }

    /// Sends `answer`, which holds the reply to the client's `request`.
    pub(super) async fn deliver_answer(
        &mut self,
        request: Message,
        answer: Value,
    ) -> Result<(), Closed> {
        let deliver = move |app: &App, send: SendJson| {
            app.deliver_answer(&request, || send(vec![answer.clone()]))
        };
        self.deliver_with(deliver).await?.map_err(|_| Closed)
    }

    /// Runs a delivery, and does its sending. It holds the delivery lock while a client is slow, so
    /// it gets a thread of its own and not one of the few that requests share.
    async fn deliver_with(
        &mut self,
        deliver: impl FnOnce(&App, SendJson) -> Result<()> + Send + 'static,
    ) -> Result<Result<()>, Closed> {
        let app = self.hub.app.acting_as(self.name.as_str());
        let (outgoing, mut to_send) = mpsc::unbounded_channel();
        let (done, outcome) = oneshot::channel();
        let work = move || {
            let result = deliver(&app, &|values| {
                let (receipt, sent) = oneshot::channel();
                let _ = outgoing.send((values, receipt));
                sent.blocking_recv().map_err(|_| {
                    Error::new(ErrorCode::Interrupted, "the client has gone", "Connect again.")
                })
            });
            app.finish();
            let _ = done.send(result);
        };
        std::thread::Builder::new().spawn(work).map_err(|_| Closed)?;
        while let Some((values, receipt)) = to_send.recv().await {
            self.send_json(values).await?;
            let _ = receipt.send(());
        }
        outcome.await.map_err(|_| Closed)
    }
}

fn send_inbox(app: &App, send: SendJson) -> Result<()> {
    let frame = |message: &Message| json!({ "op": "message", "message": message });
    app.respond(Inbox::new(), |unread| send(unread.messages.iter().map(frame).collect())).map(drop)
}
