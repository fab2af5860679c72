//! One thread stores what is posted. Posts that arrive during one flush are written together in the next.

use calc_core::{Error, ErrorCode, Publication, Publish, Result};
use tokio::sync::{mpsc, oneshot};

use crate::app::App;

/// Past this many posts, senders wait their turn.
const QUEUE: usize = 256;

#[derive(Debug)]
struct Post {
    events: Vec<Publish>,
    stored: oneshot::Sender<Result<Vec<Publication>>>,
}

#[derive(Debug, Clone)]
pub(super) struct Writer(mpsc::Sender<Post>);

impl Writer {
    pub fn start(app: App) -> Self {
        let (posts, mut queue) = mpsc::channel::<Post>(QUEUE);
        std::thread::spawn(move || {
            let mut batch = Vec::new();
            while queue.blocking_recv_many(&mut batch, QUEUE) > 0 {
                let counts: Vec<usize> = batch.iter().map(|post| post.events.len()).collect();
                let events: Vec<_> =
                    batch.iter_mut().flat_map(|post| post.events.drain(..)).collect();
                let mut outcome = app.publish_together(&events).map(Vec::into_iter);
                for (post, count) in batch.drain(..).zip(counts) {
                    let own = outcome.as_mut().map(|all| all.take(count).collect());
                    // A sender need not wait for its answer.
                    let _ = post.stored.send(own.map_err(|error| error.clone()));
                }
            }
        });
        Self(posts)
    }

    /// Queues events that passed [`Publish::check`]. The future returned ends once they are durable.
    pub async fn queue(
        &self,
        events: Vec<Publish>,
    ) -> impl Future<Output = Result<Vec<Publication>>> + use<> {
        let (stored, outcome) = oneshot::channel();
        // If the writer is gone, the answer's channel says so.
        let _ = self.0.send(Post { events, stored }).await;
        async {
            outcome.await.unwrap_or_else(|_| {
                Err(Error::new(ErrorCode::System, "the server cannot write", "Restart it."))
            })
        }
    }
}
