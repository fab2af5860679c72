//! Results as dicts. Growing a dict key by key is much of a long list's cost, so each record
//! starts as a copy of an earlier one of its type.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyMapping, PyString};
use pythonize::{PythonizeNamedMappingType, PythonizeTypes};

pub struct Records;

pub struct Draft<'py> {
    name: &'static str,
    fields: Bound<'py, PyDict>,
    is_copy: bool,
}

/// By the name of a type, its fields, all `None`. A result always has every field of its type.
fn blanks(py: Python<'_>) -> &Bound<'_, PyDict> {
    static BLANKS: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    BLANKS.get_or_init(py, || PyDict::new(py).unbind()).bind(py)
}

impl PythonizeTypes for Records {
    type Map = PyDict;
    type NamedMap = Self;
    type List = PyList;
}

impl PythonizeNamedMappingType for Records {
    type Builder<'py> = Draft<'py>;

    fn builder<'py>(py: Python<'py>, _: usize, name: &'static str) -> PyResult<Draft<'py>> {
        let blank = blanks(py).get_item(name)?;
        let copy = blank.map(|blank| blank.cast_into::<PyDict>()?.copy()).transpose()?;
        Ok(Draft { name, is_copy: copy.is_some(), fields: copy.unwrap_or_else(|| PyDict::new(py)) })
    }

    fn push_field<'py>(
        draft: &mut Self::Builder<'py>,
        name: Bound<'py, PyString>,
        value: Bound<'py, PyAny>,
    ) -> PyResult<()> {
        if draft.is_copy && value.is_none() { Ok(()) } else { draft.fields.set_item(name, value) }
    }

    fn finish<'py>(draft: Self::Builder<'py>) -> PyResult<Bound<'py, PyMapping>> {
        let py = draft.fields.py();
        if !draft.is_copy {
            let blank = PyDict::new(py);
            draft.fields.keys().iter().try_for_each(|key| blank.set_item(key, py.None()))?;
            blanks(py).set_item(draft.name, blank)?;
        }
        Ok(draft.fields.into_mapping())
    }
}
