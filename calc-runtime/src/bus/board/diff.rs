//! A task's work, file by file.

use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use calc_core::internal::patch_files;
use calc_core::{LeftOutFile, Project, Result, ReviewedFile, ShowReview, ShowTask, TaskStatus};
use serde::Serialize;

use super::Input;
use crate::DiffTask;
use crate::app::App;
use crate::bus::failure::Reply;
use crate::bus::hub::Hub;

/// A file whose patch does not fit in what is left of this is only listed.
const MAX_PATCH_BYTES: usize = 8 << 20;

#[derive(Debug, Serialize)]
struct File {
    #[serde(flatten)]
    file: ReviewedFile,
    patch: Option<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct Diff {
    /// The review that a finding or a verdict on this diff goes to.
    review: Option<String>,
    commit: Option<String>,
    files: Vec<File>,
    left_out: Vec<LeftOutFile>,
}

pub(super) async fn read(
    State(hub): State<Hub>,
    Extension(project): Extension<Arc<Project>>,
    input: Input<ShowTask>,
) -> Reply<Json<Diff>> {
    let Json(query) = input?;
    Ok(Json(hub.call(move |app| Diff::of(app, &project, query)).await?))
}

impl Diff {
    /// What a review pinned, or else the task's latest work.
    fn of(app: &App, project: &Project, query: ShowTask) -> Result<Self> {
        let task = app.run(query)?;
        let finished_at = task.evidence.as_ref().and_then(|evidence| evidence.commit.as_ref());
        let was_approved = finished_at.is_some() && finished_at == task.commit.as_ref();
        if task.review_of.is_some() || task.status == TaskStatus::Review || was_approved {
            let review = app.run(ShowReview::new(&task.id))?;
            let (files, left_out) = (files_of(&review.diff), review.left_out);
            return Ok(Self { review: Some(review.id), commit: review.commit, files, left_out });
        }
        let work = DiffTask::new(task.id).run(app.store(), project.checkout())?;
        let files = files_of(&work.diff);
        Ok(Self { review: None, commit: Some(work.commit), files, left_out: Vec::new() })
    }
}

fn files_of(patch: &str) -> Vec<File> {
    let mut room = MAX_PATCH_BYTES;
    let fitting = |(file, patch): (ReviewedFile, &str)| {
        let fits = patch.len() <= room;
        room -= if fits { patch.len() } else { 0 };
        File { file, patch: fits.then(|| patch.to_owned()) }
    };
    patch_files(patch).map(fitting).collect()
}
