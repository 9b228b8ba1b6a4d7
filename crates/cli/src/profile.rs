//! Where the measured cost weights are kept.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use kelir::{Calibration, Draft, Profile};

use crate::Failure;
use crate::output::{print, save};
use crate::session::named_server;

fn default_path() -> Option<PathBuf> {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let settings =
        set("XDG_CONFIG_HOME").or_else(|| set("APPDATA")).or_else(|| Some(set("HOME")?.join(".config")))?;
    Some(settings.join("kelir").join("profile.json"))
}

/// The weights in `file`, or else any that have been saved in the usual place.
pub fn load(file: Option<&Path>) -> Result<Profile, Failure> {
    let Some(file) = file.map(Path::to_owned).or_else(|| default_path().filter(|default| default.exists()))
    else {
        return Ok(Profile::default());
    };
    let fault = |cause: &dyn std::fmt::Display| {
        Failure::Query(format!("{}: {cause}; run kelir calibrate again, or remove it", file.display()))
    };
    Profile::from_json(&std::fs::read_to_string(&file).map_err(|error| fault(&error))?)
        .map_err(|error| fault(&error))
}

pub async fn calibrate(
    server: Option<String>,
    file: Option<PathBuf>,
    rows: usize,
    threads: Option<NonZeroUsize>,
) -> Result<(), Failure> {
    let file = file
        .or_else(default_path)
        .ok_or_else(|| Failure::Usage("there is no home folder: give --output FILE".into()))?;
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder)
            .map_err(|error| Failure::Query(format!("cannot create {}: {error}", folder.display())))?;
    }
    let draft = Draft::of(&file)?;
    let mut calibration = Calibration::default().with_rows(rows);
    if let Some(server) = server.filter(|server| !server.is_empty()) {
        calibration = calibration.with_postgis(named_server(&server).1);
    }
    if let Some(threads) = threads {
        calibration = calibration.with_threads(threads.get());
    }
    let measured = calibration.run().await?;
    // A file that cannot be read is replaced, as the error for it promises.
    let earlier = load(Some(&file)).unwrap_or_default();
    save(draft, &(with_other_servers(measured.clone(), &earlier).to_json() + "\n"))?;
    print(&summary(&measured, &file))
}

fn with_other_servers(mut profile: Profile, earlier: &Profile) -> Profile {
    for (server, weights) in earlier.servers() {
        if profile.server(server).is_none() {
            profile = profile.with_server(server, weights.clone());
        }
    }
    profile
}

fn summary(measured: &Profile, file: &Path) -> String {
    let of_servers: usize = measured.servers().map(|(_, own)| own.weights().count()).sum();
    let mut summary =
        format!("Saved {} weights in {}\n", measured.weights().count() + of_servers, file.display());
    for (server, own) in measured.servers() {
        if let Some((trip, byte)) = own.weight("postgis.round_trip").zip(own.weight("postgis.fetch.byte")) {
            summary +=
                &format!("{server} answers in {trip:.2} ms and sends {:.0} MB a second\n", 1e-3 / byte);
        }
    }
    summary
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_calibration_replaces_all_but_the_other_servers() {
        let trip = |milliseconds: f64| Profile::default().with_weight("postgis.round_trip", milliseconds);
        let earlier = trip(1.0).with_server("a:5432", trip(2.0)).with_server("b:5432", trip(3.0));
        let measured = Profile::default().with_server("a:5432", trip(4.0));
        assert_eq!(with_other_servers(measured.clone(), &earlier), measured.with_server("b:5432", trip(3.0)));
    }
}
