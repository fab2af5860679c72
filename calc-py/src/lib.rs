//! `calc._native`: passes calls through. The typed methods are in `python/calc`.

use std::sync::{Arc, OnceLock};

use calc_runtime::embed;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

mod records;

pyo3::create_exception!(_native, Failure, PyException, "An error, as JSON.");

type Conversion = dyn FnOnce(Python<'_>) -> PyResult<Bound<'_, PyAny>> + Send;

/// A result that becomes dicts and lists once the GIL is back. Going by JSON text is much slower.
struct Pending(Box<Conversion>);

impl embed::Encoded for Pending {
    fn encode(output: impl serde::Serialize + Send + 'static) -> serde_json::Result<Self> {
        Ok(Self(Box::new(move |py| {
            Ok(pythonize::pythonize_custom::<records::Records, _>(py, &output)?)
        })))
    }
}

#[pyclass(frozen)]
#[derive(Debug)]
struct Handle(embed::Handle);

#[pymethods]
impl Handle {
    #[new]
    fn open(py: Python<'_>, options: &str) -> PyResult<Self> {
        py.detach(|| embed::Handle::open(options)).map(Self).map_err(Failure::new_err)
    }

    fn vary(&self, variation: &str) -> PyResult<Self> {
        self.0.vary(variation).map(Self).map_err(Failure::new_err)
    }

    fn agent(&self) -> &str {
        self.0.agent()
    }

    /// Runs without the GIL. A wait ends with whatever a signal handler raises.
    fn call<'py>(&self, py: Python<'py>, name: &str, input: &str) -> PyResult<Bound<'py, PyAny>> {
        let raised = Arc::new(OnceLock::new());
        let noted = Arc::clone(&raised);
        let should_stop = move || {
            let error = Python::try_attach(|py| py.check_signals().err()).flatten();
            error.map(|error| noted.set(error)).is_some()
        };
        match (py.detach(|| self.0.call_until(name, input, should_stop)), raised.get()) {
            (_, Some(error)) => Err(error.clone_ref(py)),
            (Ok(Pending(convert)), None) => convert(py),
            (Err(failure), None) => Err(Failure::new_err(failure)),
        }
    }
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Handle>()?;
    module.add("Failure", module.py().get_type::<Failure>())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))
}
