//! `calc.node`: passes calls through. The typed methods are in `ts`.

use calc_runtime::embed;
use napi::bindgen_prelude::Object;
use napi::{Env, Error, Result};
use napi_derive::napi;

#[napi]
#[derive(Debug, Default)]
pub struct Stop(embed::Stop);

#[napi]
impl Stop {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi]
    pub fn stop(&self) {
        self.0.stop();
    }
}

/// A wait that outlived its worker would take a message that nobody could read.
impl Drop for Stop {
    fn drop(&mut self) {
        self.stop();
    }
}

#[napi]
#[derive(Debug)]
pub struct Handle(embed::Handle);

#[napi]
impl Handle {
    #[napi(constructor)]
    pub fn open(options: String) -> Result<Self> {
        embed::Handle::open(&options).map(Self).map_err(Error::from_reason)
    }

    #[napi]
    pub fn vary(&self, variation: String) -> Result<Handle> {
        self.0.vary(&variation).map(Self).map_err(Error::from_reason)
    }

    #[napi]
    pub fn agent(&self) -> String {
        self.0.agent().to_owned()
    }

    #[napi]
    pub fn call(&self, name: String, input: String) -> Result<String> {
        self.0.call(&name, &input).map_err(Error::from_reason)
    }

    /// Runs on a thread of its own: four waits would fill libuv's pool and stall all file access.
    #[napi]
    pub fn wait<'env>(
        &self,
        env: &'env Env,
        name: String,
        input: String,
        stop: &Stop,
    ) -> Result<Object<'env>> {
        let (deferred, promise) = env.create_deferred()?;
        let (handle, should_stop) = (self.0.clone(), stop.0.check());
        std::thread::Builder::new().spawn(move || {
            let answer = handle.call_until::<String>(&name, &input, should_stop);
            deferred.resolve(move |_| answer.map_err(Error::from_reason));
        })?;
        Ok(promise)
    }
}
