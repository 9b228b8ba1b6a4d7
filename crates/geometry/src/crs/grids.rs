//! The NTv2 and GeoTIFF grid files that the user has installed, in the folders where PROJ looks for them.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, OnceLock};

use proj_core::{
    GridDefinition, GridError, GridFormat, GridHandle, GridProvider, SelectionOptions, Transform,
};

/// Searched unless `PROJ_DATA` or `PROJ_LIB` names others.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/local/share/proj", "/usr/share/proj", "/opt/homebrew/share/proj"];

/// Metadata that PROJ obeys and `proj-core` 0.13 overlooks. It takes the first band for latitude and the second for
/// longitude, in arc-seconds to the north and east, which is how PROJ's own grids are laid out.
const OVERLOOKED_METADATA: [&str; 4] =
    [">west<", ">degree<", ">radian<", "sample=\"0\" role=\"description\">longitude_offset<"];

/// By file name in lower case, since EPSG and the distributions spell some names differently.
static INSTALLED: LazyLock<BTreeMap<String, GridFile>> = LazyLock::new(|| {
    let mut files = BTreeMap::new();
    for entry in folders().into_iter().flat_map(std::fs::read_dir).flatten().flatten() {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let format = match name.rsplit_once('.') {
            Some((_, "gsb")) => GridFormat::Ntv2,
            // NADCON 5 needs biquadratic interpolation, which `proj-core` lacks.
            Some((stem, "tif")) if !stem.contains("nadcon5") => GridFormat::GeoTiff,
            _ => continue,
        };
        files.entry(name).or_insert_with(|| GridFile { path: entry.path(), format, grid: OnceLock::new() });
    }
    files
});

struct GridFile {
    path: PathBuf,
    format: GridFormat,
    /// Read when first needed.
    grid: OnceLock<Result<Option<GridHandle>, String>>,
}

impl GridFile {
    /// `None` for a grid with more nodes than `proj-core` accepts. Such a file is sound, so it is no error.
    fn read(&self, definition: &GridDefinition) -> Result<Option<GridHandle>, String> {
        let unreadable = |cause: &str| {
            format!("cannot read the grid file {}: {cause}; replace or remove it", self.path.display())
        };
        let bytes = std::fs::read(&self.path).map_err(|error| unreadable(&error.to_string()))?;
        if self.format == GridFormat::GeoTiff && has_overlooked_metadata(&bytes) {
            return Err(unreadable(
                "its bands are not latitude and longitude in arc-seconds to the north and east",
            ));
        }
        let definition = GridDefinition { format: self.format, ..definition.clone() };
        match decode(definition, &bytes) {
            Ok(grid) => Ok(Some(grid)),
            Err(cause) if is_too_large(&cause) => Ok(None),
            Err(cause) => Err(unreadable(&cause)),
        }
    }
}

/// The TIFF reader uses Rayon. It gets a thread and a pool of its own, since the shared workers may all be waiting for
/// this grid, and a worker that waits in Rayon takes on other jobs, which may need the grid too.
fn decode(definition: GridDefinition, bytes: &[u8]) -> Result<GridHandle, String> {
    let in_own_pool = || -> Result<GridHandle, String> {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(|error| error.to_string())?;
        pool.install(|| GridHandle::from_bytes(definition, bytes)).map_err(|error| error.to_string())
    };
    std::thread::scope(|scope| scope.spawn(in_own_pool).join())
        .unwrap_or_else(|_| Err("it is damaged".into()))
}

fn is_too_large(cause: &str) -> bool {
    cause.contains("exceeds maximum size")
        || (cause.contains("cell count") && cause.contains("exceeds limit"))
}

fn has_overlooked_metadata(tiff: &[u8]) -> bool {
    const START: &[u8] = b"<GDALMetadata>";
    let Some(start) = tiff.windows(START.len()).position(|window| window == START) else {
        return false;
    };
    let metadata = tiff[start..].split(|&byte| byte == 0).next().unwrap_or_default();
    let metadata = String::from_utf8_lossy(metadata);
    OVERLOOKED_METADATA.iter().any(|item| metadata.contains(item))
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

/// As in PROJ, an older name such as `BETA2007.gsb` or `conus` also finds `de_adv_BETA2007.tif` or `us_noaa_conus.tif`.
fn find(name: &str) -> Option<&'static GridFile> {
    let name = name.to_lowercase();
    if let Some(file) = INSTALLED.get(&name) {
        return Some(file);
    }
    let renamed = format!("{}.tif", name.trim_end_matches(".gsb"));
    let found =
        INSTALLED.iter().find(|(installed, _)| installed.splitn(3, '_').nth(2) == Some(renamed.as_str()));
    found.map(|(_, file)| file)
}

#[derive(Default)]
struct InstalledGrids {
    /// Why a file could not be read. `proj-core` reports that in the same way as a missing one.
    failure: OnceLock<String>,
}

impl GridProvider for InstalledGrids {
    fn definition(&self, grid: &GridDefinition) -> Result<Option<GridDefinition>, GridError> {
        Ok(Some(grid.clone()))
    }

    fn load(&self, grid: &GridDefinition) -> Result<Option<GridHandle>, GridError> {
        let file = grid.resource_names.iter().find_map(|name| find(name));
        match file.map(|file| file.grid.get_or_init(|| file.read(grid))) {
            Some(Ok(Some(handle))) => Ok(Some(handle.clone())),
            Some(Err(cause)) => Err(GridError::Parse(self.failure.get_or_init(|| cause.clone()).clone())),
            // After `None`, `proj-core` would take its own coarse sample of Canada's grid, which is tens of metres off.
            Some(Ok(None)) | None => Err(GridError::Unavailable(grid.name.clone())),
        }
    }
}

pub(super) fn are_installed() -> bool {
    !INSTALLED.is_empty()
}

/// Calls `build` with options under which `proj-core` finds the installed grids.
///
/// `None` if it builds nothing, as when a grid is missing. An error if a grid that it needs cannot be read.
pub(super) fn with_installed(
    build: impl FnOnce(SelectionOptions) -> Option<Transform>,
) -> Option<Result<Transform, String>> {
    let grids = Arc::new(InstalledGrids::default());
    let transform = build(SelectionOptions::new().with_grid_provider(grids.clone()));
    match grids.failure.get() {
        Some(cause) => Some(Err(cause.clone())),
        None => transform.map(Ok),
    }
}
