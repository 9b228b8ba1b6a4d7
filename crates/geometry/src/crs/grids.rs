//! The NTv2 grid files that the user has installed, in the folders where PROJ looks for them.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, OnceLock};

use proj_core::{GridDefinition, GridError, GridFormat, GridHandle, GridProvider, SelectionOptions};

/// Searched unless `PROJ_DATA` or `PROJ_LIB` names others.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/local/share/proj", "/usr/share/proj", "/opt/homebrew/share/proj"];

/// By file name in lower case, since EPSG and the distributions spell some names differently.
static INSTALLED: LazyLock<HashMap<String, GridFile>> = LazyLock::new(|| {
    let mut files = HashMap::new();
    for entry in folders().into_iter().flat_map(std::fs::read_dir).flatten().flatten() {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.ends_with(".gsb") {
            files.entry(name).or_insert_with(|| GridFile { path: entry.path(), grid: OnceLock::new() });
        }
    }
    files
});

struct GridFile {
    path: PathBuf,
    /// Read when first needed. `None` if the file cannot be read, which counts as not installed.
    grid: OnceLock<Option<GridHandle>>,
}

fn folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    let user_data = env::var_os("XDG_DATA_HOME").map(PathBuf::from);
    if let Some(user_data) = user_data.or_else(|| Some(env::home_dir()?.join(".local/share"))) {
        folders.push(user_data.join("proj"));
    }
    match env::var_os("PROJ_DATA").or_else(|| env::var_os("PROJ_LIB")) {
        Some(named) => folders.extend(env::split_paths(&named)),
        None => folders.extend(SYSTEM_FOLDERS.map(PathBuf::from)),
    }
    folders
}

fn find(definition: &GridDefinition) -> Option<&'static GridHandle> {
    let file = definition.resource_names.iter().find_map(|name| INSTALLED.get(&name.to_lowercase()))?;
    let read = || {
        let definition = GridDefinition { format: GridFormat::Ntv2, ..definition.clone() };
        GridHandle::from_bytes(definition, &std::fs::read(&file.path).ok()?).ok()
    };
    file.grid.get_or_init(read).as_ref()
}

struct InstalledGrids;

impl GridProvider for InstalledGrids {
    fn definition(&self, grid: &GridDefinition) -> Result<Option<GridDefinition>, GridError> {
        // After `None`, `proj-core` would take its own coarse sample of Canada's grid, which is tens of metres off.
        find(grid).map(|_| Some(grid.clone())).ok_or_else(|| GridError::Unavailable(grid.name.clone()))
    }

    fn load(&self, grid: &GridDefinition) -> Result<Option<GridHandle>, GridError> {
        Ok(find(grid).cloned())
    }
}

pub(super) fn are_installed() -> bool {
    !INSTALLED.is_empty()
}

/// Options under which `proj-core` finds the installed grids. An operation whose grid is missing fails to build.
pub(super) fn selection_options() -> SelectionOptions {
    SelectionOptions::new().with_grid_provider(Arc::new(InstalledGrids))
}
