//! The stdio transport, which also tells a tool whether its result reached the client's pipe.

use std::collections::HashMap;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::RoleServer;
use rmcp::model::{ClientNotification, JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;

use crate::output;

/// For each response about to be sent, a channel that gets a value once it is written and flushed.
/// If the write fails, or the request is cancelled, the sender is dropped instead.
#[derive(Clone, Default)]
pub struct Receipts(Arc<Mutex<HashMap<RequestId, Sender<()>>>>);

impl Receipts {
    pub fn lock(&self) -> MutexGuard<'_, HashMap<RequestId, Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct WithReceipts<T> {
    pub inner: T,
    pub receipts: Receipts,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for WithReceipts<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let receipt = match &message {
            JsonRpcMessage::Response(response) => self.receipts.lock().remove(&response.id),
            _ => None,
        };
        let sending = self.inner.send(message);
        async move {
            sending.await?;
            if let Some(receipt) = receipt.filter(|_| !output::is_stdout_closed()) {
                let _ = receipt.send(());
            }
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let message = self.inner.receive().await?;
        if let JsonRpcMessage::Notification(received) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &received.notification
            && let Some(id) = &cancelled.params.request_id
        {
            self.receipts.lock().remove(id);
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
