//! Files that are whole or absent.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::Result;

/// As many links as Linux follows before it suspects a circle.
const MOST_LINKS: usize = 40;

/// A file that takes the place of another once it is complete, and is removed if it is dropped before.
///
/// The new file keeps the old one's permissions. A link stays a link, and a pipe or a device is
/// written to directly. Every error names the file.
#[derive(Debug)]
pub struct Draft {
    given: PathBuf,
    target: PathBuf,
    temporary: Option<TempPath>,
}

impl Draft {
    /// Starts an empty draft of the file at `path`.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut draft = Self {
            given: path.to_owned(),
            target: path.to_owned(),
            temporary: None,
        };
        draft.start().map_err(|error| draft.blame(&error))?;
        Ok(draft)
    }

    fn start(&mut self) -> io::Result<()> {
        let existing = match fs::metadata(&self.given) {
            Ok(metadata) if !metadata.is_file() => return Ok(()),
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        for _ in 0..MOST_LINKS {
            let Ok(destination) = fs::read_link(&self.target) else {
                break;
            };
            self.target = self.folder().join(destination);
        }
        // Created as any file is, so that a new one gets the usual permissions.
        let file = tempfile::Builder::new()
            .suffix(".part")
            .make_in(self.folder(), |path| File::create_new(path))?;
        if let Some(metadata) = existing {
            file.as_file().set_permissions(metadata.permissions())?;
        }
        self.temporary = Some(file.into_temp_path());
        Ok(())
    }

    fn folder(&self) -> &Path {
        self.target.parent().unwrap_or(Path::new(""))
    }

    fn blame(&self, error: &io::Error) -> io::Error {
        io::Error::new(
            error.kind(),
            format!("cannot write '{}': {error}", self.given.display()),
        )
    }

    /// Where to write the content.
    pub fn path(&self) -> &Path {
        self.temporary.as_deref().unwrap_or(&self.target)
    }

    /// Puts what was written to [`Draft::path`] in its place.
    pub fn finish(mut self) -> Result<()> {
        let Some(temporary) = self.temporary.take() else {
            return Ok(());
        };
        let synced = File::options()
            .write(true)
            .open(&temporary)
            .and_then(|file| file.sync_all());
        let placed = synced.and_then(|()| Ok(temporary.persist(&self.target)?));
        Ok(placed.map_err(|error| self.blame(&error))?)
    }

    /// Writes all of the content, and finishes.
    pub fn write(self, content: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.path(), content).map_err(|error| self.blame(&error))?;
        self.finish()
    }
}
