//! `libcalc_ffi`: passes calls through. The typed methods are in `Sources/Calc`.
//!
//! After changing this file, run `calc-ffi/generate-bridge`.

use std::sync::Arc;

use calc_runtime::embed;

uniffi::setup_scaffolding!();

#[derive(Debug, uniffi::Error)]
pub enum Failure {
    Reported { json: String },
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self::Reported { json } = self;
        formatter.write_str(json)
    }
}

impl From<String> for Failure {
    fn from(json: String) -> Self {
        Self::Reported { json }
    }
}

#[derive(Debug, Default, uniffi::Object)]
pub struct Stop(embed::Stop);

#[uniffi::export]
impl Stop {
    #[uniffi::constructor]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn stop(&self) {
        self.0.stop();
    }
}

#[derive(Debug, uniffi::Object)]
pub struct Handle(embed::Handle);

#[uniffi::export]
impl Handle {
    #[uniffi::constructor]
    pub fn new(options: &str) -> Result<Self, Failure> {
        Ok(Self(embed::Handle::open(options)?))
    }

    pub fn vary(&self, variation: &str) -> Result<Arc<Self>, Failure> {
        Ok(Arc::new(Self(self.0.vary(variation)?)))
    }

    pub fn agent(&self) -> String {
        self.0.agent().to_owned()
    }

    pub fn call(&self, name: &str, input: &str) -> Result<String, Failure> {
        Ok(self.0.call(name, input)?)
    }

    pub fn wait(&self, name: &str, input: &str, stop: &Stop) -> Result<String, Failure> {
        Ok(self.0.call_until(name, input, stop.0.check())?)
    }
}
